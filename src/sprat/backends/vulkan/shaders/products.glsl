// How a ProductCall is shared out, as gpu/kernels/product_grid.h counts it: a workgroup takes a
// slice of x's rows, which all meet one matrix, and a unit of that matrix's panels.
#include "activations.glsl"
#include "packing.glsl"

layout(constant_id = 16) const int slice_size = 1;

struct Product {
  Address panels[2];
  Address biases[2];
  Address result;
  int rows;
  int end_unit;
};

layout(binding = 0) uniform Arguments {
  Product products[4];
  Address x;
  Ints starts;
  WeightFormat format;
  int activation;
  bool has_outliers;
  bool gated;
  int x_rows;
  int columns;
  int matrices;
  int slices;
  int unit_panels;
};

struct Slice {
  int matrix;
  int first;
  int stride;
  int count;
};

Address x_row(Slice slice, int token) {
  return x + 4ul * (slice.first + token * slice.stride) * columns;
}

int first_slice_of(int matrix) {
  return slices == x_rows ? starts.at[matrix] : starts.at[matrix] / slice_size + matrix;
}

// It may be empty.
Slice own_slice() {
  const int number = group_index() % slices;
  if (!present(starts)) {
    const int before = number / matrices * slice_size;
    return Slice(number % matrices, before * matrices + number % matrices, matrices,
                 min(slice_size, x_rows / matrices - before));
  }
  int matrix = 0;
  for (int end = matrices; end - matrix > 1;) {
    const int middle = (matrix + end) / 2;
    if (first_slice_of(middle) <= number) {
      matrix = middle;
    } else {
      end = middle;
    }
  }
  const int start = starts.at[matrix];
  const int end = starts.at[matrix + 1];
  const int skipped = (number - first_slice_of(matrix)) * (slices == x_rows ? 1 : slice_size);
  const bool is_sound = in_range(min(start, skipped), x_rows + 1, bad_start) &&
                        in_range(end, x_rows + 1, bad_start);
  if (!is_sound || skipped % slice_size != 0 || start + skipped >= end) return Slice(0, 0, 0, 0);
  return Slice(matrix, start + skipped, 1, min(slice_size, end - start - skipped));
}

// A unit has a slot for each panel. In a gated product, the gate's and the other's take turns.
struct Unit {
  int product;
  int first_row;  // of the matrix, in its stack
  int end_row;
  int first_slot;
};

Unit own_unit(Slice slice) {
  const int number = group_index() / slices;
  int i = 0;
  while (number >= products[i].end_unit) ++i;
  const int before = i == 0 ? 0 : products[i - 1].end_unit;
  const int rows = products[i].rows;
  return Unit(i, slice.matrix * rows, (slice.matrix + 1) * rows, (number - before) * unit_panels);
}

// The stack's row at which a slot's panel begins.
int row_of(Unit unit, int slot) {
  return (unit.first_row / panel_rows + (unit.first_slot + slot) / (gated ? 2 : 1)) * panel_rows;
}

// One past the end of the matrix stands for its last, so that it can be read.
Address panel_in(Unit unit, int slot) {
  const Address stack = gated && slot % 2 == 1 ? products[unit.product].panels[1]
                                               : products[unit.product].panels[0];
  return panel_of(stack, format, min(row_of(unit, slot), unit.end_row - 1));
}

// Writes an element of the result from the sums for a row of the stack, if the matrix has that row.
void finish(Slice slice, int token, Unit unit, int row, float sum, float up_sum) {
  if (row < unit.first_row || row >= unit.end_row) return;
  const Address bias = products[unit.product].biases[0];
  const Address up_bias = products[unit.product].biases[1];
  if (present(bias)) sum += Floats(bias).at[row];
  if (present(up_bias)) up_sum += Floats(up_bias).at[row];
  const int at = (slice.first + token * slice.stride) * (unit.end_row - unit.first_row);
  Floats(products[unit.product].result).at[at + row - unit.first_row] =
      activated(activation, sum) * (gated ? gated_factor(activation, up_sum) : 1);
}
