#pragma once

#include "sprat/backends/gpu/kernels/element.h"
#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

/// As ops::Norm. What is absent is null.
struct NormCall {
  Element type;
  const void* x;
  const void* addend;
  const float* weight;
  const float* bias;
  void* result;
  void* sum;
  int64_t rows;
  int64_t width;
  bool centred;
  float epsilon;
};

void normalise(const Queue& queue, const NormCall& call);

}  // namespace sprat::gpu
