// Choosing the largest of some values, with ties going to the lower index.
#pragma once

#include "sprat/backends/gpu/prelude/prelude.h"

namespace sprat::gpu {

/// Its value is never NaN.
struct Candidate {
  float value;
  int index;

  /// Loses to every other.
  SPRAT_DEVICE static Candidate none() { return {-INFINITY, INT32_MAX}; }

  SPRAT_DEVICE bool beats(const Candidate& other) const {
    return value > other.value || (value == other.value && index < other.index);
  }
};

SPRAT_DEVICE Candidate better(const Candidate& a, const Candidate& b) { return b.beats(a) ? b : a; }

SPRAT_DEVICE Candidate warp_best(Candidate mine) {
  SPRAT_UNROLL
  for (int bit = 1; bit < warp_lanes; bit *= 2) {
    const int lane = lane_index() ^ bit;
    mine = better(mine, {shuffle(mine.value, lane), shuffle(mine.index, lane)});
  }
  return mine;
}

}  // namespace sprat::gpu
