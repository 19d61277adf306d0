// The native register's types, and all that the compiler's vector extensions can say about them.
// The build defines SPRAT_ISA, the namespace, and SPRAT_LANES, the floats in a register.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sprat::cpu::SPRAT_ISA {

inline constexpr int lanes = SPRAT_LANES;

using Floats [[gnu::vector_size(4 * lanes)]] = float;
using Ints [[gnu::vector_size(4 * lanes)]] = int32_t;
using Words [[gnu::vector_size(4 * lanes)]] = uint32_t;
using Halves [[gnu::vector_size(4 * lanes)]] = uint16_t;

/// Storage types, distinct so that loads can be overloaded on them.
enum class F16 : uint16_t {};
enum class Bf16 : uint16_t {};

template <class To, class From>
To bits_as(From value) {
  return __builtin_bit_cast(To, value);
}

template <class T>
T read(const void* address) {
  T value;
  __builtin_memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void write(void* address, T value) {
  __builtin_memcpy(address, &value, sizeof value);
}

inline Floats splat(float value) { return value - Floats{}; }
inline Ints splat(int32_t value) { return value - Ints{}; }

inline Floats load(const float* address) { return read<Floats>(address); }
inline void store(float* address, Floats value) { write(address, value); }

inline Floats to_floats(Ints value) { return __builtin_convertvector(value, Floats); }

template <class Vector>
Vector larger(Vector a, Vector b) {
  return a > b ? a : b;
}

// Expands to F(0), F(1) and so on, once for each lane.
#if SPRAT_LANES == 4
#define SPRAT_EACH_LANE(F) F(0), F(1), F(2), F(3)
#elif SPRAT_LANES == 8
#define SPRAT_EACH_LANE(F) F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7)
#else
#define SPRAT_EACH_LANE(F)                                                                       \
  F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7), F(8), F(9), F(10), F(11), F(12), F(13), F(14), \
      F(15)
#endif

inline Ints lane_numbers() { return Ints{SPRAT_EACH_LANE()}; }

/// Exchanges each lane i with lane i ^ Distance.
template <int Distance, class Vector>
Vector exchange(Vector value) {
#define SPRAT_PARTNER(i) ((i) ^ Distance)
  return __builtin_shufflevector(value, value, SPRAT_EACH_LANE(SPRAT_PARTNER));
#undef SPRAT_PARTNER
}

/// Transposes a square of registers, by exchanging ever smaller blocks across its diagonal.
template <int Distance = lanes / 2>
[[gnu::always_inline]] inline void transpose(Floats (&rows)[lanes]) {
#define SPRAT_UPPER(i) ((i) & Distance ? lanes + (i) - Distance : (i))
#define SPRAT_LOWER(i) ((i) & Distance ? lanes + (i) : (i) + Distance)
#pragma GCC unroll 16
  for (int row = 0; row < lanes; ++row) {
    if ((row & Distance) != 0) continue;
    const Floats upper = rows[row];
    const Floats lower = rows[row + Distance];
    rows[row] = __builtin_shufflevector(upper, lower, SPRAT_EACH_LANE(SPRAT_UPPER));
    rows[row + Distance] = __builtin_shufflevector(upper, lower, SPRAT_EACH_LANE(SPRAT_LOWER));
  }
#undef SPRAT_UPPER
#undef SPRAT_LOWER
  if constexpr (Distance > 1) transpose<Distance / 2>(rows);
}

/// Copies the low 16 bits of each lane into its high 16.
inline Ints repeat_low_half(Ints value) {
#define SPRAT_LOW_TWICE(i) 2 * (i), 2 * (i)
  const auto halves = bits_as<Halves>(value);
  return bits_as<Ints>(__builtin_shufflevector(halves, halves, SPRAT_EACH_LANE(SPRAT_LOW_TWICE)));
#undef SPRAT_LOW_TWICE
}

#undef SPRAT_EACH_LANE

}  // namespace sprat::cpu::SPRAT_ISA
