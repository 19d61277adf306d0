#pragma once

#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

/// As ops::Rotations.
struct RotationsCall {
  const int32_t* positions;
  const float* frequencies;
  float* table;
  int64_t tokens;
  int64_t pairs;
  float magnitude;
};

void tabulate_rotations(const Queue& queue, const RotationsCall& call);

/// As ops::Rotate, for `count` elements in rows of `width`.
struct RotateCall {
  const float* x;
  const float* rotations;
  float* result;
  int64_t count;
  int64_t width;
  int head_size;
  int pairs;
  bool backwards;
};

void rotate_heads(const Queue& queue, const RotateCall& call);

}  // namespace sprat::gpu
