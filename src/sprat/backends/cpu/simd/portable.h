// No intrinsics: whatever the compiler makes of 128-bit vectors on its baseline target.
#pragma once

#include "sprat/backends/cpu/simd/vectors.h"
#include "sprat/quant/float16.h"

#define SPRAT_DOT_QUADS 0

namespace sprat::cpu::SPRAT_ISA {

inline constexpr bool fused = false;
inline constexpr bool signed_codes = false;
inline constexpr int registers = 16;

inline Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }

inline Words load_halves(const void* address) {
  using Stored [[gnu::vector_size(2 * lanes)]] = uint16_t;
  return __builtin_convertvector(read<Stored>(address), Words);
}

inline Floats load(const Bf16* address) { return bits_as<Floats>(load_halves(address) << 16); }

inline Floats load(const F16* address) {
  const Words bits = load_halves(address);
  const auto magnitude = bits_as<Ints>(bits & 0x7FFF);
  Ints wide = (magnitude << 13) + ((127 - 15) << 23);
  wide |= (magnitude >= 0x7C00) & 0x7F800000;
  wide = magnitude < 0x0400 ? bits_as<Ints>(to_floats(magnitude) * 0x1p-24F) : wide;
  return bits_as<Floats>(bits_as<Words>(wide) | (bits & 0x8000) << 16);
}

inline Ints load(const int8_t* address) {
  return Ints{address[0], address[1], address[2], address[3]};
}

inline void store(F16* address, Floats value) {
  for (int i = 0; i < lanes; ++i) address[i] = F16{float_to_f16(value[i])};
}

inline void store(int8_t* address, Ints value) {
  for (int i = 0; i < lanes; ++i) address[i] = static_cast<int8_t>(value[i]);
}

inline Ints dot_pairs(Ints codes, Ints levels) {
  using Signed [[gnu::vector_size(4 * lanes)]] = int16_t;
  const auto code_pairs = bits_as<Halves>(codes);
  const Signed even_levels = bits_as<Signed>(bits_as<Halves>(levels) << 8) >> 8;
  const Signed odd_levels = bits_as<Signed>(levels) >> 8;
  return bits_as<Ints>(bits_as<Signed>(code_pairs & 0xFF) * even_levels +
                       bits_as<Signed>(code_pairs >> 8) * odd_levels);
}

inline Ints dot_halves(Ints a, Ints b) {
  const auto low = [](Ints pairs) { return bits_as<Ints>(bits_as<Words>(pairs) << 16) >> 16; };
  return low(a) * low(b) + (a >> 16) * (b >> 16);
}

inline Ints look_up(Ints table, Ints codes) {
  using Bytes [[gnu::vector_size(4 * lanes)]] = uint8_t;
  auto found = bits_as<Bytes>(codes);
  for (int i = 0; i < 4 * lanes; ++i) found[i] = bits_as<Bytes>(table)[found[i]];
  return bits_as<Ints>(found);
}

}  // namespace sprat::cpu::SPRAT_ISA
