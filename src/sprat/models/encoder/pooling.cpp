#include "sprat/models/encoder/pooling.h"

#include <algorithm>
#include <cmath>

namespace sprat {
namespace {

float weight_of(Pooling pooling, int64_t token, int64_t tokens) {
  const auto count = static_cast<float>(tokens);
  switch (pooling) {
    case Pooling::first: return token == 0 ? 1 : 0;
    case Pooling::last: return token == tokens - 1 ? 1 : 0;
    case Pooling::mean_sqrt_length: return 1 / std::sqrt(count);
    case Pooling::weighted_mean: return 2 * static_cast<float>(token + 1) / (count * (count + 1));
    default: return 1 / count;
  }
}

}  // namespace

void pool(Pooling pooling, std::span<const float> states, int64_t width,
          std::vector<float>& pooled) {
  pooled.resize(pooled.size() + width, pooling == Pooling::max ? -INFINITY : 0);
  float* out = &pooled[pooled.size() - width];
  const int64_t tokens = std::ssize(states) / width;
  for (int64_t token = 0; token < tokens; ++token) {
    const float* state = &states[token * width];
    if (pooling == Pooling::max) {
      for (int64_t i = 0; i < width; ++i) out[i] = std::max(state[i], out[i]);
      continue;
    }
    const float weight = weight_of(pooling, token, tokens);
    for (int64_t i = 0; i < width; ++i) out[i] += weight * state[i];
  }
}

void scale_to_unit_length(std::span<float> values) {
  double squares = 0;
  for (const double value : values) squares += value * value;
  const double length = std::max(std::sqrt(squares), 1e-12);
  for (float& value : values) value = static_cast<float>(value / length);
}

}  // namespace sprat
