#pragma once

#include "sprat/backends/gpu/kernels/element.h"
#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

/// As ops::Unpermute.
struct UnpermuteCall {
  Element type;
  const void* rows;
  const int32_t* places;
  const float* weights;
  void* result;
  int64_t row_count;
  int64_t tokens;
  /// The places of one token.
  int64_t each;
  int64_t width;
  Finding* finding;
};

void unpermute(const Queue& queue, const UnpermuteCall& call);

}  // namespace sprat::gpu
