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

}  // namespace sprat::gpu
