// Kernels that pass once or twice over a row.
#pragma once

#include "sprat/backends/cpu/kernels/kernels.h"
#include "sprat/backends/cpu/simd/simd.h"

namespace sprat::cpu::SPRAT_ISA {

inline void scaled_sum(const float* a, const float* b, float scale, int64_t count, float* out) {
  for (int64_t i = 0; i < count; i += lanes) {
    Floats sum = load_some(a + i, count - i);
    if (b != nullptr) sum += load_some(b + i, count - i);
    store_some(out + i, sum * scale, count - i);
  }
}

inline void add_weighted(const float* x, float weight, int64_t count, float* out) {
  for (int64_t i = 0; i < count; i += lanes) {
    const Floats sum = load_some(out + i, count - i);
    store_some(out + i, multiply_add(splat(weight), load_some(x + i, count - i), sum), count - i);
  }
}

inline Floats at_most(Floats x, float limit) { return x > limit ? splat(limit) : x; }

inline constexpr float density_at_zero = 0.39894228F;
inline constexpr float twice_root_two_over_pi = 1.59576912F;

/// The normal distribution's mass below x, within 1e-7 (Abramowitz and Stegun, 26.2.17). `power` is
/// exp(-x² / 2).
[[gnu::always_inline]] inline Floats normal_mass(Floats x, Floats power) {
  constexpr float coefficients[] = {-1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F};
  const Floats t = 1.0F / multiply_add(larger(x, -x), splat(0.2316419F), splat(1.0F));
  Floats series = splat(1.330274429F);
  for (const float coefficient : coefficients) series = multiply_add(series, t, splat(coefficient));
  const Floats tail = density_at_zero * t * series * power;
  return x < 0 ? tail : 1.0F - tail;
}

/// Each activation takes one exponential, of this.
[[gnu::always_inline]] inline Floats exponent_of(Activation activation, Floats x) {
  // GELU too is x * sigmoid(u), since (1 + tanh(u / 2)) / 2 is sigmoid(u).
  switch (activation) {
    case Activation::gelu_tanh: return -twice_root_two_over_pi * (x + 0.044715F * x * x * x);
    case Activation::gelu: return -0.5F * x * x;
    case Activation::clamped_swish: return -clamped_swish_slope * at_most(x, clamped_swish_limit);
    default: return -x;
  }
}

/// `power` is that exponential.
[[gnu::always_inline]] inline Floats activated(Activation activation, Floats x, Floats power) {
  switch (activation) {
    case Activation::silu:
    case Activation::gelu_tanh: return x / (1.0F + power);
    case Activation::gelu: return x * normal_mass(x, power);
    case Activation::sigmoid: return 1.0F / (1.0F + power);
    case Activation::clamped_swish: return at_most(x, clamped_swish_limit) / (1.0F + power);
    default: return x;
  }
}

/// Calls `visit(index, count, x, power)` for each vector of a row, with an activation's
/// exponential.
template <class Visit>
[[gnu::always_inline]] inline void for_each_power(Activation activation, const float* row,
                                                  int64_t count, Visit visit) {
  constexpr int together = 4;
  int64_t i = 0;
  for (; activation != Activation::none && count - i >= together * lanes; i += together * lanes) {
    Floats powers[together];
#pragma GCC unroll 4
    for (int v = 0; v < together; ++v)
      powers[v] = exponent_of(activation, load(row + i + v * lanes));
    exp_in_place(powers);
#pragma GCC unroll 4
    for (int v = 0; v < together; ++v) {
      visit(i + v * lanes, lanes, load(row + i + v * lanes), powers[v]);
    }
  }
  for (; i < count; i += lanes) {
    const Floats x = load_some(row + i, count - i);
    visit(i, count - i, x, activation == Activation::none ? x : exp(exponent_of(activation, x)));
  }
}

/// What clamped_swish makes of a value that it gates.
inline Floats swish_factor(Floats value) {
  return 1.0F - at_most(-at_most(value, clamped_swish_limit), clamped_swish_limit);
}

inline void activate_row(Activation activation, const float* x, const float* values, int64_t count,
                         float* out) {
  const auto finish = [=](int64_t i, int64_t left, Floats gate,
                          Floats power) __attribute__((always_inline)) {
    Floats result = activated(activation, gate, power);
    if (values != nullptr) {
      const Floats value = load_some(values + i, left);
      result *= activation == Activation::clamped_swish ? swish_factor(value) : value;
    }
    store_some(out + i, result, left);
  };
  for_each_power(activation, x, count, finish);
}

inline void soft_cap(const float* x, float cap, int64_t count, float* out) {
  for (int64_t i = 0; i < count; i += lanes) {
    const Floats ratio = load_some(x + i, count - i) / cap;
    // Near zero the closed form of tanh cancels, and its series is the more exact.
    const Floats square = ratio * ratio;
    const Floats series =
        ratio + ratio * square * (-1.0F / 3 + square * (2.0F / 15 + square * (-17.0F / 315)));
    const Floats closed = 1.0F - 2.0F / (exp(2.0F * ratio) + 1.0F);
    store_some(out + i, (square < 0.04F ? series : closed) * cap, count - i);
  }
}

/// A row is normalised as (x - mean) * scale.
struct RowMoments {
  float mean;
  float scale;
};

inline RowMoments moments_of(const float* x, int64_t width, bool centred, float epsilon) {
  const auto element = [&](int64_t i) { return load_some(x + i, width - i); };
  const float mean = centred ? sum_terms(width, element) / static_cast<float>(width) : 0;
  const float squares = sum_terms(width, [&](int64_t i) {
    Floats deviation = element(i) - mean;
    if (width - i < lanes) deviation = keep_first(deviation, width - i, 0);
    return deviation * deviation;
  });
  return {mean, 1 / __builtin_sqrtf(squares / static_cast<float>(width) + epsilon)};
}

inline void norm_row(const NormRow& given) {
  const NormRow row = given;  // a copy that the writes cannot alias
  const int64_t width = row.width;
  const float* x = row.x;
  const auto [mean, scale] = moments_of(x, width, row.centred, row.epsilon);
  for (int64_t i = 0; i < width; i += lanes) {
    Floats value = (load_some(x + i, width - i) - mean) * scale;
    if (row.weight != nullptr) value *= load_some(row.weight + i, width - i);
    if (row.bias != nullptr) value += load_some(row.bias + i, width - i);
    store_some(row.out + i, value, width - i);
  }
}

/// Calls `emit(index, vector, count)` for the elements of a head, turned by RoPE.
template <class Emit>
void emit_rotated(const float* head, const float* rotation, int64_t pairs, int64_t size,
                  Emit emit) {
  for (int64_t i = 0; i < pairs; i += lanes) {
    const int64_t count = smaller(lanes, pairs - i);
    const Floats cosine = load_some(rotation + i, count);
    const Floats sine = load_some(rotation + pairs + i, count);
    const Floats first = load_some(head + i, count);
    const Floats second = load_some(head + pairs + i, count);
    emit(i, first * cosine - second * sine, count);
    emit(pairs + i, second * cosine + first * sine, count);
  }
  for (int64_t i = 2 * pairs; i < size; i += lanes) {
    emit(i, load_some(head + i, size - i), smaller(lanes, size - i));
  }
}

inline void rotate_head(const float* head, const float* rotation, int64_t pairs, int64_t size,
                        float* out) {
  emit_rotated(head, rotation, pairs, size,
               [&](int64_t i, Floats value, int64_t count) { store_some(out + i, value, count); });
}

template <class Stored>
void store_head(const StoredHead& head) {
  auto* keys = static_cast<Stored*>(head.key_target);
  emit_rotated(head.key, head.rotation, head.pairs, head.size,
               [&](int64_t first, Floats value, int64_t count) {
                 Stored rounded[lanes];
                 store(rounded, value);
                 for (int i = 0; i < count; ++i) keys[(first + i) * page_positions] = rounded[i];
               });
  // A stored value is padded to whole registers.
  for (int64_t i = 0; head.value != nullptr && i < head.size; i += lanes) {
    store(static_cast<Stored*>(head.value_target) + i, load_some(head.value + i, head.size - i));
  }
}

}  // namespace sprat::cpu::SPRAT_ISA
