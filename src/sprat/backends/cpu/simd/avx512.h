// AVX-512 F, BW, DQ and VL, and VNNI if SPRAT_VNNI is set.
#pragma once

#ifndef SPRAT_EMULATED
#include <immintrin.h>
#endif

#include "sprat/backends/cpu/simd/vectors.h"

#define SPRAT_DOT_QUADS SPRAT_VNNI

namespace sprat::cpu::SPRAT_ISA {

inline constexpr bool fused = true;
inline constexpr bool signed_codes = false;
inline constexpr int registers = 32;

inline Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }

// The conversions are written with a full mask because g++ 12 wrongly warns of an uninitialised
// value in the plain forms. The instructions are the same.
inline constexpr uint16_t all_lanes = 0xFFFF;

inline Floats load(const F16* address) {
  return _mm512_maskz_cvtph_ps(all_lanes, read<__m256i>(address));
}

inline Floats load(const Bf16* address) {
  const __m512i wide = _mm512_maskz_cvtepu16_epi32(all_lanes, read<__m256i>(address));
  return bits_as<Floats>(bits_as<Words>(wide) << 16);
}

inline Ints load(const int8_t* address) {
  return bits_as<Ints>(_mm512_maskz_cvtepi8_epi32(all_lanes, read<__m128i>(address)));
}

inline void store(F16* address, Floats value) {
  write(address, _mm512_maskz_cvtps_ph(all_lanes, value, _MM_FROUND_TO_NEAREST_INT));
}

inline void store(int8_t* address, Ints value) {
  write(address, _mm512_maskz_cvtsepi32_epi8(all_lanes, bits_as<__m512i>(value)));
}

#if SPRAT_VNNI
inline Ints dot_quads(Ints sums, Ints codes, Ints levels) {
  return bits_as<Ints>(_mm512_dpbusd_epi32(bits_as<__m512i>(sums), bits_as<__m512i>(codes),
                                           bits_as<__m512i>(levels)));
}
#else
inline Ints dot_pairs(Ints codes, Ints levels) {
  return bits_as<Ints>(_mm512_maddubs_epi16(bits_as<__m512i>(codes), bits_as<__m512i>(levels)));
}

#endif

inline Ints dot_halves(Ints a, Ints b) {
  return bits_as<Ints>(_mm512_madd_epi16(bits_as<__m512i>(a), bits_as<__m512i>(b)));
}

inline Ints look_up(Ints table, Ints codes) {
  return bits_as<Ints>(_mm512_shuffle_epi8(bits_as<__m512i>(table), bits_as<__m512i>(codes)));
}

}  // namespace sprat::cpu::SPRAT_ISA
