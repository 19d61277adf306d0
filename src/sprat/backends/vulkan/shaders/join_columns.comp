#version 460
#include "prelude.glsl"

struct ColumnRange {
  Address first;
  int width;
  int stride;
};

layout(binding = 0) uniform Arguments {
  ColumnRange left;
  ColumnRange right;
  Floats result;
  int rows;
};

void main() {
  const int row = item_index() / (left.width + right.width);
  const int column = item_index() % (left.width + right.width);
  if (row >= rows) return;
  result.at[item_index()] = column < left.width
                                ? Floats(left.first).at[row * left.stride + column]
                                : Floats(right.first).at[row * right.stride + column - left.width];
}
