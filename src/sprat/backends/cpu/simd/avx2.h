// AVX2 with FMA and F16C, and AVX-VNNI if SPRAT_VNNI is set.
#pragma once

#ifndef SPRAT_EMULATED
#include <immintrin.h>
#endif

#include "sprat/backends/cpu/simd/vectors.h"

#define SPRAT_DOT_QUADS SPRAT_VNNI

namespace sprat::cpu::SPRAT_ISA {

inline constexpr bool fused = true;
inline constexpr bool signed_codes = false;
inline constexpr int registers = 16;

inline Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }

inline Floats load(const F16* address) { return _mm256_cvtph_ps(read<__m128i>(address)); }

inline Floats load(const Bf16* address) {
  return bits_as<Floats>(bits_as<Words>(_mm256_cvtepu16_epi32(read<__m128i>(address))) << 16);
}

inline Ints load(const int8_t* address) {
  return bits_as<Ints>(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(read<int64_t>(address))));
}

inline void store(F16* address, Floats value) {
  write(address, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

inline void store(int8_t* address, Ints value) {
  const auto wide = bits_as<__m256i>(value);
  const __m128i shorts =
      _mm_packs_epi32(_mm256_castsi256_si128(wide), _mm256_extracti128_si256(wide, 1));
  write(address, _mm_cvtsi128_si64(_mm_packs_epi16(shorts, shorts)));
}

#if SPRAT_VNNI
inline Ints dot_quads(Ints sums, Ints codes, Ints levels) {
  return bits_as<Ints>(_mm256_dpbusd_avx_epi32(bits_as<__m256i>(sums), bits_as<__m256i>(codes),
                                               bits_as<__m256i>(levels)));
}
#else
inline Ints dot_pairs(Ints codes, Ints levels) {
  return bits_as<Ints>(_mm256_maddubs_epi16(bits_as<__m256i>(codes), bits_as<__m256i>(levels)));
}

#endif

inline Ints dot_halves(Ints a, Ints b) {
  return bits_as<Ints>(_mm256_madd_epi16(bits_as<__m256i>(a), bits_as<__m256i>(b)));
}

inline Ints look_up(Ints table, Ints codes) {
  return bits_as<Ints>(_mm256_shuffle_epi8(bits_as<__m256i>(table), bits_as<__m256i>(codes)));
}

}  // namespace sprat::cpu::SPRAT_ISA
