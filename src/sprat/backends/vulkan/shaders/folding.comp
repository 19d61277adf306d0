// A thread moves one element of a tile, into the folded array or out of it.
#version 460
#include "prelude.glsl"

#include "elements.glsl"

layout(binding = 0) uniform Arguments {
  Address from;
  Address to;
  Ints lengths;
  int from_type;
  int to_type;
  int count;
  int rows;  // that are moved, of each item
  int height;
  int width;
  int slices;
  int tile_width;
  int item_stride;
  int slice_stride;
  bool folds;
};

void main() {
  if (item_index() >= count) return;
  const int row = item_index() / (slices * tile_width);
  const int x = item_index() % (slices * tile_width);
  const int item = row / rows;
  const int y = present(lengths) ? lengths.at[item] - 1 : row % rows;
  const int folded =
      item * item_stride + x / tile_width * slice_stride + y * tile_width + x % tile_width;
  if (folds) {
    const int whole = (item * height + y) * width + x;
    const float value = y < height && x < width ? load_element(from, from_type, whole) : 0;
    store_element(to, to_type, folded, value);
  } else if (in_range(y, height, bad_length) && x < width) {
    store_element(to, to_type, row * width + x, load_element(from, from_type, folded));
  }
}
