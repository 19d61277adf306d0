#version 460
#include "prelude.glsl"

#include "dots.glsl"

void main() {
  const Slice slice = own_slice();
  if (slice.count == 0) return;
  const Unit unit = own_unit(slice);
  const Address panel = panel_in(unit, own_slot());
  vec4 sums[most_tokens] = {vec4(0), vec4(0), vec4(0), vec4(0)};
  for (int column = own_piece(); column < columns; column += piece_count()) {
    const vec4 weights = floats_of(panel, column, own_four());
    [[unroll]] for (int token = 0; token < slice_size; ++token) {
      const float value = Floats(x_row(slice, min(token, slice.count - 1))).at[column];
      sums[token] = fma(weights, vec4(value), sums[token]);
    }
  }
  finish_dots(slice, unit, sums);
}
