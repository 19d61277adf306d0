// The SIMD layer that kernels are written in. An instruction set's header provides:
//
//   fused, registers       whether multiply_add rounds once; how many vector registers there are
//   multiply_add(a, b, c)
//   load(F16*, Bf16* or int8_t*), store(F16*, Floats), store(int8_t*, Ints)
//   dot_halves(a, b)       the sum of the products of each lane's two signed 16-bit halves
//   look_up(table, codes)  for each byte of `codes`, that byte of the table; the table's 16 bytes
//                          repeat through the register
//
// and, for signed bytes `levels` and bytes `codes` that are unsigned unless `signed_codes`, with
// SPRAT_DOT_QUADS:
//
//   dot_quads(sums, codes, levels)   adds the four products of each 32-bit lane to it
//
// or without:
//
//   dot_pairs(codes, levels)         the sum of two products in each 16-bit half; it must fit
#pragma once

#if SPRAT_LANES == 16
#include "sprat/backends/cpu/simd/avx512.h"
#elif SPRAT_LANES == 8
#include "sprat/backends/cpu/simd/avx2.h"
#elif defined(SPRAT_NEON)
#include "sprat/backends/cpu/simd/neon.h"
#else
#include "sprat/backends/cpu/simd/portable.h"
#endif

#include "sprat/tensor/panel_layout.h"

namespace sprat::cpu::SPRAT_ISA {

/// Panels and sums are 16 wide on every CPU, and take this many registers.
inline constexpr int parts = panel_rows / lanes;

inline constexpr float infinity = __builtin_inff();

constexpr int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");  // g++ drops a call to a function that only prefetches
}

/// The first `count` lanes, and zeros. A loop's tail uses the same arithmetic as its body.
inline Floats load_some(const float* address, int64_t count) {
  if (count >= lanes) [[likely]] {
    return load(address);
  }
  Floats value = {};
  for (int i = 0; i < count; ++i) value[i] = address[i];
  return value;
}

inline void store_some(float* address, Floats value, int64_t count) {
  if (count >= lanes) [[likely]] {
    return store(address, value);
  }
  for (int i = 0; i < count; ++i) address[i] = value[i];
}

/// Rounds to nearest, ties to even. A NaN stays one.
inline void store(Bf16* address, Floats value) {
  using Narrow [[gnu::vector_size(2 * lanes)]] = uint16_t;
  const auto bits = bits_as<Words>(value);
  const Words rounded = bits + 0x7FFF + (bits >> 16 & 1);
  const Words kept = (bits & 0x7FFFFFFF) > 0x7F800000 ? bits | 0x400000 : rounded;
  write(address, __builtin_convertvector(kept >> 16, Narrow));
}

/// `value` in the first `count` lanes, and `filler` in the rest.
inline Floats keep_first(Floats value, int64_t count, float filler) {
  return lane_numbers() < static_cast<int32_t>(smaller(count, lanes)) ? value : splat(filler);
}

/// Combines all lanes, halving the distance between partners at each step.
template <int Distance = lanes / 2, class Vector, class Combine>
auto reduce(Vector value, Combine combine) {
  if constexpr (Distance == 0) {
    return value[0];
  } else {
    return reduce<Distance / 2>(combine(value, exchange<Distance>(value)), combine);
  }
}

template <class Vector>
auto sum_lanes(Vector value) {
  return reduce(value, [](Vector a, Vector b) { return a + b; });
}

template <class Vector>
auto largest_lane(Vector value) {
  return reduce(value, [](Vector a, Vector b) { return larger(a, b); });
}

/// The sum of `term(i)` for i = 0, lanes, 2 * lanes and on while i < count. The order of the
/// additions is that of a 16-lane register, whatever the width of this one.
template <class Term>
[[gnu::always_inline]] inline float sum_terms(int64_t count, Term term) {
  Floats sums[parts] = {};
  int64_t start = 0;
  for (; count - start >= panel_rows; start += panel_rows) {
#pragma GCC unroll 4
    for (int part = 0; part < parts; ++part) sums[part] += term(start + part * lanes);
  }
#pragma GCC unroll 4
  for (int part = 0; part < parts; ++part) {
    if (start + part * lanes < count) sums[part] += term(start + part * lanes);
  }
#pragma GCC unroll 4
  for (int distance = parts / 2; distance > 0; distance /= 2) {
#pragma GCC unroll 4
    for (int part = 0; part < distance; ++part) sums[part] += sums[part + distance];
  }
  return sum_lanes(sums[0]);
}

/// Adding this leaves no bits for a fraction, so it rounds a small float to a whole number.
inline constexpr float rounder = 0x1.8p23F;

inline Ints round_to_ints(Floats value) {
  return bits_as<Ints>(bits_as<Words>(value + rounder) - bits_as<uint32_t>(rounder));
}

/// Calls `step(i)` for each i below Count, unrolled so that arrays indexed by i can be registers.
template <int Count, class Step>
[[gnu::always_inline]] inline void unrolled(Step step) {
#pragma GCC unroll 8
  for (int i = 0; i < Count; ++i) step(i);
}

/// e^x within 3e-7 of its value. Zero below -87, so that no result is subnormal; capped at e^88.
/// Several at once take each step together, since one alone waits on a long chain of results.
template <int Count>
[[gnu::always_inline]] inline void exp_in_place(Floats (&x)[Count]) {
  constexpr float log2_e = 1.44269504F;
  constexpr float ln2_high = 0.693359375F;
  constexpr float ln2_low = -2.12194440e-4F;
  constexpr float taylor[] = {1.0F / 120, 1.0F / 24, 1.0F / 6, 1.0F / 2, 1, 1};

  // x = n ln 2 + r, where |r| <= ln 2 / 2; then e^x = 2^n e^r.
  Floats r[Count];
  Floats shifted[Count];
  Floats series[Count];
  unrolled<Count>([&](int i) {
    const Floats capped = x[i] > 88.0F ? splat(88.0F) : x[i];
    shifted[i] = multiply_add(capped, splat(log2_e), splat(rounder));
    const Floats n = shifted[i] - rounder;
    r[i] = multiply_add(n, splat(-ln2_low), multiply_add(n, splat(-ln2_high), capped));
    series[i] = splat(1.0F / 720);
  });
#pragma GCC unroll 8
  for (const float coefficient : taylor) {
    unrolled<Count>([&](int i) { series[i] = multiply_add(series[i], r[i], splat(coefficient)); });
  }
  unrolled<Count>([&](int i) {
    const auto power = bits_as<Floats>((bits_as<Words>(shifted[i]) + 127) << 23);
    x[i] = x[i] < -87.0F ? Floats{} : series[i] * power;
  });
}

inline Floats exp(Floats x) {
  Floats values[] = {x};
  exp_in_place(values);
  return values[0];
}

/// Calls `action.operator()<count>()`, for a count from 1 to Most that is known only now.
template <int Most, class Action>
void with_constant(int64_t count, Action action) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, action);
  }
  action.template operator()<Most>();
}

}  // namespace sprat::cpu::SPRAT_ISA
