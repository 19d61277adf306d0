// Reads the panels of tensor/panel_layout.h, four neighbouring rows at a time. The constants are a
// Scheme's and its BlockLayout's, which packing_of() in the launchers gives.
#include "elements.glsl"

layout(constant_id = 1) const int element = f32;  // of weights that are not quantised
layout(constant_id = 2) const int bits = 0;       // which have none
layout(constant_id = 3) const int zero = 0;
layout(constant_id = 4) const int part_size = 0;
layout(constant_id = 5) const bool has_offsets = false;
layout(constant_id = 6) const bool has_table = false;
layout(constant_id = 7) const bool exponent_scale = false;
layout(constant_id = 8) const bool narrow_parts = false;
layout(constant_id = 9) const int block_groups = 1;
layout(constant_id = 10) const int offsets_at = 0;
layout(constant_id = 11) const int part_scales_at = 0;
layout(constant_id = 12) const int part_offsets_at = 0;
layout(constant_id = 13) const int codes_at = 0;
layout(constant_id = 14) const int block_bytes = 0;
layout(constant_id = 15) const int low_bits = 8;

const int panel_rows = 16;
const int group_size = 32;
const int group_quads = 8;
const uint each_byte = 0x01010101;

// Of gpu::WeightFormat.
struct WeightFormat {
  uint levels[4];
  float unit;
  int panel_bytes;
};

layout(buffer_reference, buffer_reference_align = 8) buffer WordPairs { uvec2 at[]; };

int group_parts() { return part_size == 16 ? 2 : 1; }

// What must still be taken from each byte that levels_of() gives.
int excess() { return has_table || bits == 8 ? 0 : zero; }

ivec4 signed_bytes(uint word) { return ivec4(word) << ivec4(24, 16, 8, 0) >> 24; }
uvec4 unsigned_bytes(uint word) { return uvec4(word) >> uvec4(0, 8, 16, 24) & 0xFF; }
vec4 four_halves(uvec2 words) { return vec4(unpackHalf2x16(words.x), unpackHalf2x16(words.y)); }

Address panel_of(Address stack, WeightFormat format, int row) {
  return stack + Address(row / panel_rows) * format.panel_bytes;
}

// One column of a panel of floats. `four` says which four of its rows.
vec4 floats_of(Address panel, int column, int four) {
  if (element == f32) return uintBitsToFloat(Chunks(panel).at[column * 4 + four]);
  const uvec2 words = WordPairs(panel).at[column * 4 + four];
  if (element == f16) return four_halves(words);
  return uintBitsToFloat(words.xxyy << uvec4(16, 0, 16, 0) & 0xFFFF0000u);
}

Address block_of(Address panel, int group) { return panel + group / block_groups * block_bytes; }

// A plane of codes, from the line that holds this quad. The plane begins at `first_line`.
uvec4 plane_of(Chunks lines, int first_line, int width, int quad, int four) {
  const uvec4 words = lines.at[(first_line + quad * width / 8) * 4 + four];
  return words >> quad * width % 8 & each_byte * ((1 << width) - 1);
}

// A quad of signed bytes for each of four rows.
uvec4 levels_of(Address panel, WeightFormat format, int group, int quad, int four) {
  Chunks lines = Chunks(block_of(panel, group) + codes_at + group % block_groups * bits * 64);
  uvec4 codes = plane_of(lines, 0, low_bits, quad, four);
  if (bits > low_bits) codes |= plane_of(lines, low_bits, bits - low_bits, quad, four) << low_bits;
  if (!has_table) return bits == 8 ? codes ^ 0x80 * each_byte : codes;

  uvec4 levels = uvec4(0);
  [[unroll]] for (int shift = 0; shift < 32; shift += 8) {
    const uvec4 code = codes >> shift;
    const bvec4 is_odd_word = notEqual(code & 4, uvec4(0));
    const uvec4 early = mix(uvec4(format.levels[0]), uvec4(format.levels[1]), is_odd_word);
    const uvec4 late = mix(uvec4(format.levels[2]), uvec4(format.levels[3]), is_odd_word);
    const uvec4 word = mix(early, late, notEqual(code & 8, uvec4(0)));
    levels |= (word >> (code & 3) * 8 & 0xFF) << shift;
  }
  return levels;
}

// What the levels of one part of a group are multiplied by, and what is then added.
struct PartScales {
  vec4 scales;
  vec4 offsets;
};

PartScales part_scales_of(Address panel, WeightFormat format, int group, int part, int four) {
  const Address block = block_of(panel, group);
  PartScales found = PartScales(vec4(format.unit), vec4(0));
  if (exponent_scale) {
    found.scales *= uintBitsToFloat(max(unsigned_bytes(Words(block).at[four]) << 23, 1u << 22));
  } else {
    found.scales *= four_halves(WordPairs(block).at[four]);
  }
  if (has_offsets) found.offsets = four_halves(WordPairs(block + offsets_at).at[four]);
  if (part_size == 0) return found;

  const int at = (group % block_groups * group_parts() + part) * 4 + four;
  const uint word = Words(block + part_scales_at).at[at];
  found.scales *= narrow_parts ? vec4(unsigned_bytes(word) & 15) : vec4(signed_bytes(word));
  if (narrow_parts) {
    found.offsets *= vec4(unsigned_bytes(word) >> 4);
  } else if (has_offsets) {
    found.offsets *= vec4(unsigned_bytes(Words(block + part_offsets_at).at[at]));
  }
  return found;
}

// Of any format: four columns from `column` on, for each of four rows. Beyond `columns` are zeros.
mat4 widened(Address panel, WeightFormat format, int column, int columns, int four) {
  mat4 values = mat4(0);
  if (bits == 0) {
    [[unroll]] for (int i = 0; i < 4; ++i) {
      if (column + i < columns) values[i] = floats_of(panel, column + i, four);
    }
    return transpose(values);
  }
  const int group = column / group_size;
  const int quad = column % group_size / 4;
  const uvec4 levels = levels_of(panel, format, group, quad, four);
  const PartScales part =
      part_scales_of(panel, format, group, quad * group_parts() / group_quads, four);
  [[unroll]] for (int row = 0; row < 4; ++row) {
    values[row] = part.scales[row] * vec4(signed_bytes(levels[row]) - excess()) + part.offsets[row];
  }
  return values;
}
