// How a block finds its slice and its unit of the grid that product_grid.h counts.
#pragma once

#include "sprat/backends/gpu/kernels/activations.h"
#include "sprat/backends/gpu/kernels/product_grid.h"

namespace sprat::gpu {

struct Slice {
  int matrix;
  int first;
  int step;
  int count;

  SPRAT_DEVICE int64_t row(int i) const { return first + i * step; }
};

/// A whole warp must call this.
template <int Size>
SPRAT_DEVICE Slice slice_at(const ProductCall& call, int number) {
  if (call.starts == nullptr) {
    const int matrix = number % call.matrices;
    const int before = number / call.matrices * Size;
    return {matrix, before * call.matrices + matrix, call.matrices,
            lesser(Size, call.x_rows / call.matrices - before)};
  }
  const bool by_row = slice_count<Size>(call) == call.x_rows;
  const auto first_number = [&](int m) {
    return by_row ? call.starts[m] : call.starts[m] / Size + m;
  };
  int earlier = 0;
  SPRAT_KEEP_LOOP
  for (int m = 1 + lane_index(); m < call.matrices; m += warp_lanes) {
    earlier += first_number(m) <= number ? 1 : 0;
  }
  const int matrix = warp_sum(earlier);
  const int start = call.starts[matrix];
  const int end = call.starts[matrix + 1];
  const int64_t skipped = (int64_t{number} - first_number(matrix)) * (by_row ? 1 : Size);
  const bool is_sound =
      in_range(lesser<int64_t>(start, skipped), call.x_rows + 1, Finding::start, call.finding) &&
      in_range(end, call.x_rows + 1, Finding::start, call.finding);
  if (!is_sound || skipped % Size != 0 || start + skipped >= end) return {};
  const int first = start + static_cast<int>(skipped);
  return {matrix, first, 1, lesser(Size, end - first)};
}

/// A block's panels. In a gated product, the gate's and the other's take turns.
struct Unit {
  const Product& product;
  bool gated;
  int64_t panel_bytes;
  /// In the stack.
  int first_row;
  int first_slot;

  SPRAT_DEVICE static Unit at(const ProductCall& call, int number, int unit_panels, int matrix) {
    int i = 0;
    while (number >= call.products[i].end_unit) ++i;
    const int before = i == 0 ? 0 : call.products[i - 1].end_unit;
    return {call.products[i], call.gated(), call.format.panel_bytes, matrix * call.products[i].rows,
            (number - before) * unit_panels};
  }

  /// The stack's row at which a panel begins.
  SPRAT_DEVICE int row_of(int slot) const {
    return (first_row / panel_rows + (first_slot + slot) / (gated ? 2 : 1)) * panel_rows;
  }
  SPRAT_DEVICE bool holds(int row) const {
    return row >= first_row && row < first_row + product.rows;
  }

  /// One past the end of the matrix stands for its last, so that it can be read.
  SPRAT_DEVICE const uint8_t* panel(int slot) const {
    const int row = lesser(row_of(slot), first_row + product.rows - 1);
    return product.panels[gated ? slot % 2 : 0] + row / panel_rows * panel_bytes;
  }
};

/// An element of the result, from the sums for a row of the stack.
SPRAT_DEVICE float finished(const Product& product, Activation activation, int row, float sum,
                            float up_sum) {
  if (product.biases[0] != nullptr) sum += product.biases[0][row];
  if (product.panels[1] == nullptr) return activated(activation, sum);
  if (product.biases[1] != nullptr) up_sum += product.biases[1][row];
  return gated_by(activation, sum, up_sum);
}

}  // namespace sprat::gpu
