// The short convolution and the delta rule. Each token's arithmetic is the same wherever a
// sequence is cut, which a chunked form of the delta rule could not promise.
#pragma once

#include "sprat/backends/cpu/kernels/rows.h"

namespace sprat::cpu::SPRAT_ISA {

inline void convolve(const ConvRow& row) {
  for (int64_t i = 0; i < row.width; i += lanes) {
    const int64_t count = row.width - i;
    Floats sum = row.bias != nullptr ? load_some(row.bias + i, count) : Floats{};
    for (int64_t tap = 0; tap < row.taps; ++tap) {
      sum = multiply_add(load_some(row.weights + tap * row.weight_stride + i, count),
                         load_some(row.rows[tap] + i, count), sum);
    }
    const Floats power = exp(exponent_of(row.activation, sum));
    store_some(row.out + i, activated(row.activation, sum, power), count);
  }
}

/// The query and the key are used as they are, and what would normalise them is applied to sums.
struct DeltaFactors {
  float query;
  float key;
  float overlap;  ///< q · k
};

inline DeltaFactors delta_factors(const DeltaStep& step, int64_t size, float epsilon) {
  const auto dot = [size](const float* a, const float* b) {
    return sum_terms(
        size, [&](int64_t i) { return load_some(a + i, size - i) * load_some(b + i, size - i); });
  };
  return {1 / __builtin_sqrtf((dot(step.query, step.query) + epsilon) * static_cast<float>(size)),
          1 / __builtin_sqrtf(dot(step.key, step.key) + epsilon), dot(step.query, step.key)};
}

/// Advances the strip of the state that begins at `column`. The result is read from the old state,
/// as Sᵀq = α S₀ᵀq + (q · k) change, so that one pass gives both sums and the other only writes.
inline void advance_strip(const DeltaStep& step, const DeltaFactors& factors, int64_t key_size,
                          int64_t column, int64_t columns) {
  constexpr int vectors = delta_strip / lanes;
  const float* from = step.from + column * key_size;
  float* to = step.to + column * key_size;

  Floats recalled[vectors] = {};
  Floats answered[vectors] = {};
  for (int64_t i = 0; i < key_size; ++i) {
    const Floats key = splat(step.key[i]);
    const Floats query = splat(step.query[i]);
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v) {
      const Floats state = load(from + i * delta_strip + v * lanes);
      recalled[v] = multiply_add(state, key, recalled[v]);
      answered[v] = multiply_add(state, query, answered[v]);
    }
  }

  Floats change[vectors];
#pragma GCC unroll 8
  for (int v = 0; v < vectors; ++v) {
    const int64_t at = column + v * lanes;
    const Floats value = load_some(step.value + at, columns - at);
    change[v] = (value - recalled[v] * (step.alpha * factors.key)) * (step.beta * factors.key);
    const Floats result = (answered[v] * step.alpha + change[v] * factors.overlap) * factors.query;
    store_some(step.out + at, result, columns - at);
  }

  const Floats alpha = splat(step.alpha);
  const float* keys = step.key;  // a copy that the stores cannot alias
  for (int64_t i = 0; i < key_size; ++i) {
    const Floats key = splat(keys[i]);
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v) {
      const int64_t at = i * delta_strip + v * lanes;
      store(to + at, multiply_add(key, change[v], load(from + at) * alpha));
    }
  }
}

inline void delta_rule(const DeltaStep* steps, int64_t count, int64_t key_size, int64_t value_size,
                       float epsilon) {
  DeltaFactors factors[max_delta_steps];
  for (int64_t i = 0; i < count; ++i) factors[i] = delta_factors(steps[i], key_size, epsilon);
  for (int64_t column = 0; column < value_size; column += delta_strip) {
    for (int64_t i = 0; i < count; ++i) {
      advance_strip(steps[i], factors[i], key_size, column, value_size);
    }
  }
}

}  // namespace sprat::cpu::SPRAT_ISA
