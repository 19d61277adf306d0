// Stands in for <immintrin.h>, so that kernels for any x86 CPU run on this one, through SIMDe.
#pragma once

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512/cvts.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/madd.h>
#include <simde/x86/avx512/maddubs.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/shuffle.h>
#include <simde/x86/f16c.h>

// SIMDe lacks these. AVX-VNNI's instruction is AVX-512's in another encoding, and each wide
// conversion is two narrow ones. The kernels always pass a full mask.
namespace emulated {

template <class Half>
struct Halves {
  Half low;
  Half high;
};

template <class Wide, class Half, class Source, class Convert>
static Wide by_halves(const Source& source, Convert convert) {
  const auto halves = __builtin_bit_cast(Halves<Half>, source);
  using Result = decltype(convert(halves.low));
  return __builtin_bit_cast(Wide, Halves<Result>{convert(halves.low), convert(halves.high)});
}

}  // namespace emulated

// SIMDe 0.7.4's own alias has the wrong parameters.
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16

#undef _mm256_dpbusd_avx_epi32
#undef _mm512_maskz_cvtph_ps
#undef _mm512_maskz_cvtepu16_epi32
#undef _mm512_maskz_cvtps_ph
#undef _mm512_maskz_cvtepi8_epi32
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm512_maskz_cvtph_ps(mask, x) \
  emulated::by_halves<__m512, __m128i>(x, [](__m128i h) { return _mm256_cvtph_ps(h); })
#define _mm512_maskz_cvtepu16_epi32(mask, x) \
  emulated::by_halves<__m512i, __m128i>(x, [](__m128i h) { return _mm256_cvtepu16_epi32(h); })
#define _mm512_maskz_cvtepi8_epi32(mask, x) \
  emulated::by_halves<__m512i, int64_t>(    \
      x, [](int64_t h) { return _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(h)); })
#define _mm512_maskz_cvtps_ph(mask, x, mode) \
  emulated::by_halves<__m256i, __m256>(x, [](__m256 h) { return _mm256_cvtps_ph(h, mode); })
