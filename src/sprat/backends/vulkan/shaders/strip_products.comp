// A workgroup takes some columns of the result for one matrix that the strip meets. How many tokens
// that has is not known at the launch, so it may take several squares of them, or none.
#version 460
#include "prelude.glsl"

#include "squares.glsl"

layout(binding = 0) uniform Arguments {
  Address x;
  Ints starts;
  Address strip;
  Floats bias;
  Floats result;
  int tokens;
  int matrices;
  int rows;
  int columns;
  int first_row;
  int strip_rows;
  bool backward;
  int down;
  int across;
};

void main() {
  int rest = group_index();
  const int left = take_digit(rest, across) * square_side;
  const int top = take_digit(rest, down) * square_side;
  const int matrix = first_row / rows + rest;
  const int start = present(starts) ? starts.at[matrix] : 0;
  const int end = present(starts) ? starts.at[matrix + 1] : tokens;
  if (start < 0 || start > end || end > tokens || (matrix == 0 && start != 0) ||
      (matrix == matrices - 1 && end != tokens)) {
    report(bad_start);
    return;
  }
  // The matrix's rows that lie in the strip, as numbered in the stack.
  const int first = max(matrix * rows, first_row);
  const int count = min((matrix + 1) * rows, first_row + strip_rows) - first;
  const Factor weight =
      Factor(strip, f32, (first - first_row) * columns, columns, 1, count, columns);
  const Factor b = from_line(backward ? transposed(weight) : weight, left);
  const int x_width = backward ? rows : columns;
  const int width = backward ? columns : rows;

  for (int token = start + top; token < end; token += down * square_side) {
    const int x_offset = token * x_width + (backward ? first % rows : 0);
    const mat4 sums = product_of(Factor(x, f32, x_offset, x_width, 1, end - token, b.depth), b);
    const int corner = token * width + (backward ? 0 : first % rows) + left;
    for (int i = 0; i < 16; ++i) {
      const int row = patch_row() + i / 4;
      const int column = patch_column() + i % 4;
      if (token + row >= end || column >= b.lines) continue;
      float sum = sums[i / 4][i % 4];
      if (backward && first % rows > 0) sum += result.at[corner + row * width + column];
      if (present(bias)) sum += bias.at[first + left + column];
      result.at[corner + row * width + column] = sum;
    }
  }
}
