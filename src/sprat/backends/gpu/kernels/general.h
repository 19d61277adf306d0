// As ops/general.h, but for its reductions. Each call has `count` results.
#pragma once

#include "sprat/backends/gpu/kernels/element.h"
#include "sprat/backends/gpu/queue.h"
#include "sprat/ops/general_functions.h"

namespace sprat::gpu {

struct UnaryCall {
  const float* x;
  float* result;
  int64_t count;
  ops::UnaryFunction function;
  float exponent;
};

struct BinaryAxis {
  int64_t size = 1;
  int64_t a_stride = 0;
  int64_t b_stride = 0;
};

struct BinaryCall {
  static constexpr int rank = 5;

  const float* a;
  const float* b;
  float* result;
  int64_t count;
  ops::BinaryFunction function;
  /// Those of the result, innermost first.
  BinaryAxis axes[rank];
};

struct ConvertCall {
  const void* x;
  void* result;
  int64_t count;
  Element from;
  Element to;
};

void apply_unary(const Queue& queue, const UnaryCall& call);
void apply_binary(const Queue& queue, const BinaryCall& call);
void convert_elements(const Queue& queue, const ConvertCall& call);

}  // namespace sprat::gpu
