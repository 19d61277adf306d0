// Graph convolution (Kipf and Welling, 2017), whose cost follows the edges and not the pairs.
#pragma once

#include "sprat/sprat.h"

namespace sprat::lab {

/// Its elements that are not zero, in any order.
struct SparseMatrix {
  int64_t row_count;
  Tensor rows;     ///< i32
  Tensor columns;  ///< i32
  Tensor values;

  /// This times x [columns, width]. Gradients reach x and the values.
  Tensor times(const Tensor& x) const;
};

using Edge = std::pair<int32_t, int32_t>;

/// What one layer mixes: each node with itself and its neighbours, each link weighed by one over
/// the root of the product of its two degrees. Edges have no direction, and a repeated one counts
/// once.
SparseMatrix normalised_adjacency(int64_t nodes, std::span<const Edge> edges);

}  // namespace sprat::lab
