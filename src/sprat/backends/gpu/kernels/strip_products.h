#pragma once

#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

/// The share that some rows of a weight, widened to f32, have in ops::WidenedLinear or in
/// ops::LinearBackward. The strips of one product must come in order.
struct StripProductCall {
  const float* x;
  /// Null if the weight is one matrix.
  const int32_t* starts;
  /// [strip_rows, columns], from `first_row` of the stack on.
  const float* strip;
  /// May be null.
  const float* bias;
  float* result;
  int tokens;
  int matrices;
  /// Of one matrix.
  int rows;
  int columns;
  int first_row;
  int strip_rows;
  bool backward;
  Finding* finding;
};

void multiply_by_strip(const Queue& queue, const StripProductCall& call);

}  // namespace sprat::gpu
