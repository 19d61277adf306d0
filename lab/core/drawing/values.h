// The numbers of a panel, as those who draw it need them.
#pragma once

#include <algorithm>
#include <cmath>

#include "sprat/tensor/tensor.h"

namespace sprat::lab {

/// None for an undefined tensor.
inline std::vector<float> values_in(const Tensor& tensor) {
  return tensor.defined() ? tensor.detach().to_vector() : std::vector<float>();
}

/// From the least finite value to the largest.
struct Extent {
  double least = INFINITY;
  double most = -INFINITY;

  Extent& include(std::span<const float> values) {
    for (const float value : values) {
      if (!std::isfinite(value)) continue;
      least = std::min<double>(least, value);
      most = std::max<double>(most, value);
    }
    return *this;
  }

  /// Which of `count` even places, the first at `least` and the last at `most`, is nearest to a
  /// finite value.
  int64_t place(double value, int64_t count) const {
    const double share = most > least ? (value - least) / (most - least) : 0;
    return std::llround(std::clamp(share, 0.0, 1.0) * static_cast<double>(count - 1));
  }
};

}  // namespace sprat::lab
