// The product of float matrices in blocks, for any source of the right factor.
#pragma once

#include <functional>

#include "sprat/backends/cpu/algorithms.h"

namespace sprat::cpu {

/// A part of matrix `index` of the right factor. It starts at multiples of the block's depth and of
/// `widest_strip`.
struct FactorPart {
  int64_t index;
  int64_t first_row;
  int64_t first_column;
  int64_t depth;
  int64_t width;
};

/// result = alpha * a · b + beta * c + bias. The tensors have any float type and strides, and the
/// leading dimensions of the result; the optional `c` and `bias` have its shape.
struct BlockedProduct {
  Tensor a;
  Tensor b;
  /// If there is no tensor b, writes a part of it as pack_strips() would. It is called from
  /// many threads at once.
  std::function<void(const FactorPart&, float* strips)> pack_b;
  Tensor c;
  Tensor bias;
  Tensor result;
  float alpha = 1;
  float beta = 1;
  /// Sums each stretch of the block's depth from zero, and adds those sums in order. One chain over
  /// a whole vocabulary would lose its small terms. There must be no alpha, c or bias.
  bool sums_stretches_apart = false;
};

void multiply_in_blocks(const FloatKernels& kernels, GemmBlock most, const BlockedProduct& product);

}  // namespace sprat::cpu
