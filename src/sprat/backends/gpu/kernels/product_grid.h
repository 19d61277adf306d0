// How a product is shared out: a block takes a slice of x's rows, which all meet one matrix, and a
// unit of that matrix's panels. Grids follow the shapes alone, so some slices may be empty.
#pragma once

#include "sprat/backends/gpu/kernels/products.h"
#include "sprat/tensor/panel_layout.h"

namespace sprat::gpu {

/// With `starts`, a slice is numbered by its first row, or else by first / Size + its matrix,
/// whichever takes fewer numbers.
template <int Size>
constexpr int slice_count(const ProductCall& call) {
  if (call.starts == nullptr)
    return (call.x_rows / call.matrices + Size - 1) / Size * call.matrices;
  const int by_matrix = call.x_rows / Size + call.matrices;
  return call.x_rows < by_matrix ? call.x_rows : by_matrix;
}

/// A matrix of a stack need not begin where a panel does.
constexpr int panels_of(const ProductCall& call, const Product& product) {
  const bool straddles = call.matrices > 1 && product.rows % panel_rows != 0;
  return (product.rows + panel_rows - 1) / panel_rows + (straddles ? 1 : 0);
}

/// Fills in `end_unit`, and returns the number of units.
inline int cut_into_units(ProductCall& call, int unit_panels) {
  int units = 0;
  for (int i = 0; i < call.product_count; ++i) {
    Product& product = call.products[i];
    units += (panels_of(call, product) * (call.gated() ? 2 : 1) + unit_panels - 1) / unit_panels;
    product.end_unit = units;
  }
  return units;
}

}  // namespace sprat::gpu
