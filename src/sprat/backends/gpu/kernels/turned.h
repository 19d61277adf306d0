#pragma once

#include "sprat/backends/gpu/prelude/prelude.h"

namespace sprat::gpu {

/// Element i of a head under RoPE. `rotation` is a token's cosines and then its sines, and a
/// `direction` of -1 turns the other way.
SPRAT_DEVICE float turned(const float* head, int i, const float* rotation, int pairs,
                          float direction = 1) {
  if (i >= 2 * pairs) return head[i];
  const int pair = i < pairs ? i : i - pairs;
  const float partner = i < pairs ? -head[i + pairs] : head[pair];
  return fmaf(head[i], rotation[pair], direction * partner * rotation[pairs + pair]);
}

}  // namespace sprat::gpu
