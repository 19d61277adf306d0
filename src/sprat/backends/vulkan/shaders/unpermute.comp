#version 460
#include "prelude.glsl"

#include "elements.glsl"

layout(constant_id = 1) const int type = f32;

layout(binding = 0) uniform Arguments {
  Address rows;
  Ints places;
  Floats weights;
  Address result;
  int row_count;
  int tokens;
  int each;
  int width;
};

void main() {
  const int token = item_index() / width;
  if (token >= tokens) return;
  float sum = 0;
  for (int i = token * each; i < (token + 1) * each; ++i) {
    const int place = places.at[i];
    if (place < 0 || !in_range(place, row_count, bad_row)) continue;
    sum += weights.at[i] * load_element(rows, type, place * width + item_index() % width);
  }
  store_element(result, type, item_index(), sum);
}
