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

/// As ops::NormBackward. What is absent is null.
struct NormGradientCall {
  const float* x;
  const float* weight;
  const float* gradient;
  const float* sum_gradient;
  float* of_x;
  float* of_weight;
  int64_t rows;
  int64_t width;
  bool centred;
  float epsilon;
};

void differentiate_norm(const Queue& queue, const NormGradientCall& call);

}  // namespace sprat::gpu
