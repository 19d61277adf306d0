// For many rows of x. A workgroup takes 64 of them and four panels, a group of columns at a time.
// Half of its threads widen the weights into shared memory, and the others copy x. Then each has
// four tokens, and one row of each panel.
#version 460
#include "prelude.glsl"

#include "products.glsl"

#ifdef EXTRA_halves
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define Pair f16vec2
#else
#define Pair vec2
#endif

const int tile_side = 64;
const int group_pairs = group_size / 2;

shared Pair weight_pairs[group_pairs][tile_side];
shared Pair x_pairs[group_pairs][tile_side];
shared float x_scales[tile_side];

void fetch_weights(Unit unit, int first_column, int index) {
  const int four = index % 4;
  const int slot = index / 4 % 4;
  const int quad = index / 16;
  const mat4 values = widened(panel_in(unit, slot), format, first_column + 4 * quad, columns, four);
  [[unroll]] for (int row = 0; row < 4; ++row) {
    weight_pairs[2 * quad][(4 * four + row) * 4 + slot] = Pair(values[row].xy);
    weight_pairs[2 * quad + 1][(4 * four + row) * 4 + slot] = Pair(values[row].zw);
  }
}

vec4 x_quad(Address row, int column) {
  if (bits != 0) return uintBitsToFloat(Chunks(row).at[column / 4]);
  vec4 values = vec4(0);
  [[unroll]] for (int i = 0; i < 4; ++i) {
    if (column + i < columns) values[i] = Floats(row).at[column + i];
  }
  return values;
}

// A token's group is scaled to within 1, so that it fits an f16. Two threads share it.
void fetch_x(Slice slice, int first_column, int index) {
  const int token = index % tile_side;
  const int own = index / tile_side * group_size / 2;
  const Address row = x_row(slice, min(token, slice.count - 1));
  vec4 values[4];
  vec4 sizes = vec4(1e-30);
  [[unroll]] for (int i = 0; i < 4; ++i) {
    values[i] = x_quad(row, first_column + own + 4 * i);
    const vec4 others = x_quad(row, first_column + group_size / 2 - own + 4 * i);
    sizes = max(sizes, max(abs(values[i]), abs(others)));
  }
  const float largest = max(max(sizes.x, sizes.y), max(sizes.z, sizes.w));
  if (own == 0) x_scales[token] = largest;
  [[unroll]] for (int i = 0; i < 4; ++i) {
    const vec4 scaled = values[i] * (1 / largest);
    x_pairs[own / 2 + 2 * i][token] = Pair(scaled.xy);
    x_pairs[own / 2 + 2 * i + 1][token] = Pair(scaled.zw);
  }
}

// The sums are f32. In f16, even runs of eight terms would double the error.
void add_group(int row, int first_token, inout mat4 sums) {
  mat4 of_group = mat4(0);
  for (int pair = 0; pair < group_pairs; ++pair) {
    [[unroll]] for (int i = 0; i < 16; ++i) {
      const vec2 weights = vec2(weight_pairs[pair][4 * row + i % 4]);
      const vec2 values = vec2(x_pairs[pair][first_token + i / 4]);
      of_group[i / 4][i % 4] =
          fma(weights.x, values.x, fma(weights.y, values.y, of_group[i / 4][i % 4]));
    }
  }
  [[unroll]] for (int i = 0; i < 4; ++i) sums[i] += x_scales[first_token + i] * of_group[i];
}

void main() {
  const Slice slice = own_slice();
  if (slice.count == 0) return;
  const Unit unit = own_unit(slice);
  const int row = thread_index() % panel_rows;
  const int first_token = thread_index() / panel_rows * 4;

  mat4 sums = mat4(0);  // [token][slot]
  for (int column = 0; column < columns; column += group_size) {
    barrier();
    if (thread_index() < 2 * tile_side) {
      fetch_weights(unit, column, thread_index());
    } else {
      fetch_x(slice, column, thread_index() - 2 * tile_side);
    }
    barrier();
    if (first_token < slice.count) add_group(row, first_token, sums);
  }
  for (int token = 0; token < min(4, slice.count - first_token); ++token) {
    for (int slot = 0; slot < 4; slot += gated ? 2 : 1) {
      finish(slice, first_token + token, unit, row_of(unit, slot) + row, sums[token][slot],
             sums[token][slot | 1]);
    }
  }
}
