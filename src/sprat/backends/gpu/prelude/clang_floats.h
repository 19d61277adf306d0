// The prelude's conversions and pairs of f16, in the types that Clang gives every card.
#pragma once

#include "sprat/backends/gpu/prelude/basics.h"

namespace sprat::gpu {

using HalfPair = _Float16 __attribute__((ext_vector_type(2)));

SPRAT_DEVICE float float_of_bits(uint32_t bits) { return __builtin_bit_cast(float, bits); }
SPRAT_DEVICE uint32_t bits_of(float value) { return __builtin_bit_cast(uint32_t, value); }
SPRAT_DEVICE HalfPair pair_of_bits(uint32_t bits) { return __builtin_bit_cast(HalfPair, bits); }
SPRAT_DEVICE uint32_t bits_of(HalfPair pair) { return __builtin_bit_cast(uint32_t, pair); }

SPRAT_DEVICE float to_float(Half half) { return __builtin_bit_cast(_Float16, half.bits); }

SPRAT_DEVICE uint32_t halves_of(float low, float high) {
  return bits_of(HalfPair{static_cast<_Float16>(low), static_cast<_Float16>(high)});
}

SPRAT_DEVICE uint32_t bfloats_of(float low, float high) {
  return bfloat_bits(bits_of(low)) | bfloat_bits(bits_of(high)) << 16;
}

SPRAT_DEVICE uint32_t subtract_halves(uint32_t a, uint32_t b) {
  return bits_of(pair_of_bits(a) - pair_of_bits(b));
}

SPRAT_DEVICE uint32_t multiply_add_halves(uint32_t a, uint32_t b, uint32_t c) {
#pragma clang fp contract(on)
  return bits_of(pair_of_bits(a) * pair_of_bits(b) + pair_of_bits(c));
}

}  // namespace sprat::gpu
