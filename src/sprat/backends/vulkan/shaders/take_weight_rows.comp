// A thread takes four columns of a row.
#version 460
#include "prelude.glsl"

#include "packing.glsl"

layout(binding = 0) uniform Arguments {
  Address table;
  Ints indices;
  Floats result;
  int table_rows;
  int width;
  int first_row;
  int count;
  WeightFormat format;
};

void main() {
  const int taken = item_index() / ceil_div(width, 4);
  const int column = item_index() % ceil_div(width, 4) * 4;
  if (taken >= count) return;
  const int row = present(indices) ? indices.at[taken] : first_row + taken;
  if (!in_range(row, table_rows, bad_row)) return;
  const Address panel = panel_of(table, format, row);
  const vec4 values = widened(panel, format, column, width, row % panel_rows / 4)[row % 4];
  [[unroll]] for (int i = 0; i < 4; ++i) {
    if (column + i < width) result.at[taken * width + column + i] = values[i];
  }
}
