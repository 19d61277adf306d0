// The workgroup rounds a stretch of x to signed bytes, a group to each thread, and then multiplies.
#version 460
#include "prelude.glsl"

#include "dots.glsl"

#ifdef EXTRA_dots
// OpSDot on packed bytes, for which older compilers have no name.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019],
                  id = 4450)
int packed_dot(uint a, uint b, spirv_literal int packing);

int dot4(uint a, uint b) { return packed_dot(a, b, 0); }
#else
int dot4(uint a, uint b) {
  const ivec4 terms = signed_bytes(a) * signed_bytes(b);
  return terms.x + terms.y + terms.z + terms.w;
}
#endif

shared uint x_quads[most_threads][group_quads];
shared float x_scales[most_threads];
shared ivec2 x_totals[most_threads];  // of each half of a group

// Term 1 is what rounding lost of term 0.
void round_group(Chunks row, int group, int term) {
  vec4 values[group_quads];
  [[unroll]] for (int i = 0; i < group_quads; ++i) {
    values[i] = uintBitsToFloat(row.at[group * group_quads + i]);
  }
  for (int pass = 0; pass <= term; ++pass) {
    uvec4 sizes = uvec4(0);  // compared as integers, so that a NaN wins
    [[unroll]] for (int i = 0; i < group_quads; ++i) {
      sizes = max(sizes, floatBitsToUint(values[i]) & 0x7FFFFFFF);
    }
    const float largest = uintBitsToFloat(max(max(sizes.x, sizes.y), max(sizes.z, sizes.w)));
    const float inverse = largest > 1e-34 ? 1 / largest : 0;
    const float scale = largest * (1.0 / 127);
    ivec2 totals = ivec2(0);
    [[unroll]] for (int i = 0; i < group_quads; ++i) {
      const uint quad = packSnorm4x8(values[i] * inverse);
      x_quads[thread_index()][i] = quad;
      totals[2 * i / group_quads] += dot4(quad, each_byte);
      values[i] = fma(vec4(-scale), vec4(signed_bytes(quad)), values[i]);
    }
    x_scales[thread_index()] = scale;
    x_totals[thread_index()] = totals;
  }
}

// `kept` is where the first token's group is in shared memory, and the others' are `stretch` apart.
void add_group(Address panel, int group, int kept, int stretch, inout vec4 sums[most_tokens]) {
  const int part_quads = group_quads / group_parts();
  [[unroll]] for (int part = 0; part < group_parts(); ++part) {
    ivec4 dots[most_tokens] = {ivec4(0), ivec4(0), ivec4(0), ivec4(0)};
    [[unroll]] for (int i = 0; i < part_quads; ++i) {
      const uvec4 levels = levels_of(panel, format, group, part * part_quads + i, own_four());
      [[unroll]] for (int token = 0; token < slice_size; ++token) {
        const uint quad = x_quads[kept + token * stretch][part * part_quads + i];
        dots[token] += ivec4(dot4(levels.x, quad), dot4(levels.y, quad), dot4(levels.z, quad),
                             dot4(levels.w, quad));
      }
    }
    const PartScales found = part_scales_of(panel, format, group, part, own_four());
    [[unroll]] for (int token = 0; token < slice_size; ++token) {
      const ivec2 totals = x_totals[kept + token * stretch];
      const int total = group_parts() == 2 ? totals[part] : totals.x + totals.y;
      vec4 sum = found.scales * vec4(dots[token] - excess() * total);
      if (has_offsets) sum = fma(found.offsets, vec4(total), sum);
      sums[token] = fma(sum, vec4(x_scales[kept + token * stretch]), sums[token]);
    }
  }
}

void main() {
  const Slice slice = own_slice();
  if (slice.count == 0) return;
  const Unit unit = own_unit(slice);
  const Address panel = panel_in(unit, own_slot());
  const int groups = columns / group_size;
  const int stretch = thread_count() / slice_size;
  const int own_group = thread_index() % stretch;
  Chunks row = Chunks(x_row(slice, min(thread_index() / stretch, slice.count - 1)));

  vec4 sums[most_tokens] = {vec4(0), vec4(0), vec4(0), vec4(0)};
  for (int term = 0; term < (has_outliers ? 2 : 1); ++term) {
    for (int first = 0; first < groups; first += stretch) {
      const int count = min(stretch, groups - first);
      barrier();
      if (own_group < count) round_group(row, first + own_group, term);
      barrier();
      for (int i = own_piece(); i < count; i += piece_count()) {
        add_group(panel, first + i, i, stretch, sums);
      }
    }
  }
  finish_dots(slice, unit, sums);
}
