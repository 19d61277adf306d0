// As ops/cross_entropy.h.
#pragma once

#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

struct ClassLogits {
  const float* logits;
  const int32_t* targets;
  int64_t classes;
  Finding* finding;
};

struct CrossEntropyCall {
  ClassLogits given;
  float* losses;
  float* log_sum_exp;
  int64_t tokens;
};

struct CrossEntropyGradientCall {
  ClassLogits given;
  const float* log_sum_exp;
  const float* gradient;
  float* result;
  /// Of the logits.
  int64_t count;
};

struct BinaryCrossEntropyCall {
  const float* logits;
  const float* targets;
  float* result;
  int64_t count;
};

void find_cross_entropy(const Queue& queue, const CrossEntropyCall& call);
void differentiate_cross_entropy(const Queue& queue, const CrossEntropyGradientCall& call);
void find_binary_cross_entropy(const Queue& queue, const BinaryCrossEntropyCall& call);

}  // namespace sprat::gpu
