// As ops/pooling.h.
#pragma once

#include "sprat/backends/gpu/kernels/images.h"

namespace sprat::gpu {

struct PoolAxis {
  int size;
  int outputs;
  /// If so, the other members are ignored.
  bool is_adaptive;
  int taps;
  int stride;
  int dilation;
  int padding;
};

struct PoolCall {
  Images x;
  Images result;
  /// Of a maximum: contiguous, in the result's shape with its channels first.
  int32_t* indices;
  PoolAxis down;
  PoolAxis across;
  bool is_max;
  bool counts_padding;
  int divisor;
};

/// Writes the result and the indices, either of which may be null.
void pool_images(const Queue& queue, const PoolCall& call);
/// Writes x's gradient in the place of x, from the result's gradient and a maximum's indices.
void pool_gradient(const Queue& queue, const PoolCall& call);

}  // namespace sprat::gpu
