#version 460
#include "prelude.glsl"

layout(binding = 0) uniform Arguments {
  Floats x;
  Ints order;
  Ints starts;
  Floats result;
  int rows;
  int width;
  int groups;
};

void main() {
  const int row = item_index() / width;
  if (row >= rows) return;
  int group = 0;
  for (int end = groups; end - group > 1;) {
    const int middle = (group + end) / 2;
    if (starts.at[middle] <= row) {
      group = middle;
    } else {
      end = middle;
    }
  }
  const int column = order.at[group * width + item_index() % width];
  if (in_range(column, width, bad_column)) result.at[item_index()] = x.at[row * width + column];
}
