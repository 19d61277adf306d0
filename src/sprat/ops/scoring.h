#pragma once

#include <algorithm>
#include <cstdint>

namespace sprat::ops {

/// How the scores of attention are formed.
struct Scoring {
  float scale = 1;
  /// If not 0, a scaled score s becomes cap * tanh(s / cap).
  float cap = 0;
  /// If not 0, a token sees only so many positions, its own included.
  int64_t window = 0;

  int64_t first_seen(int64_t position) const {
    return window == 0 ? 0 : std::max<int64_t>(0, position + 1 - window);
  }
  bool operator==(const Scoring&) const = default;
};

}  // namespace sprat::ops
