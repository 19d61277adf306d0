// A workgroup takes a square of one result.
#version 460
#include "prelude.glsl"

#include "squares.glsl"

struct Matrices {
  Address data;
  int type;
  int batch_strides[3];
  int row_stride;
  int column_stride;
};

layout(binding = 0) uniform Arguments {
  Matrices a;
  Matrices b;  // transposed
  Matrices c;
  Matrices bias;
  Address result;
  int type;
  int batch[3];
  int rows;
  int columns;
  int depth;
  float alpha;
  float beta;
};

int offset_of(Matrices of, int matrix) {
  int offset = 0;
  [[unroll]] for (int i = 0; i < 3; ++i) {
    offset += take_digit(matrix, batch[i]) * of.batch_strides[i];
  }
  return offset;
}

Factor factor_of(Matrices of, int matrix, int lines) {
  return Factor(of.data, of.type, offset_of(of, matrix), of.row_stride, of.column_stride, lines,
                depth);
}

float addend_at(Factor of, int row, int column) {
  const int at = of.offset + row * of.line_stride + column * of.depth_stride;
  return present(of.data) ? load_element(of.data, of.type, at) : 0;
}

void main() {
  int matrix = group_index();
  const int left = take_digit(matrix, ceil_div(columns, square_side)) * square_side;
  const int top = take_digit(matrix, ceil_div(rows, square_side)) * square_side;
  const mat4 sums = product_of(from_line(factor_of(a, matrix, rows), top),
                               from_line(factor_of(b, matrix, columns), left));
  const Factor scaled = factor_of(c, matrix, rows);
  const Factor shift = factor_of(bias, matrix, rows);
  for (int i = 0; i < 16; ++i) {
    const int row = top + patch_row() + i / 4;
    const int column = left + patch_column() + i % 4;
    if (row >= rows || column >= columns) continue;
    const float value = alpha * sums[i / 4][i % 4] + beta * addend_at(scaled, row, column);
    store_element(result, type, (matrix * rows + row) * columns + column,
                  value + addend_at(shift, row, column));
  }
}
