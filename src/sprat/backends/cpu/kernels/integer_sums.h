// How codes times levels are summed, one row to a lane, in the cheapest way that cannot overflow.
#pragma once

#include "sprat/backends/cpu/kernels/kernels.h"
#include "sprat/backends/cpu/simd/simd.h"

namespace sprat::cpu::SPRAT_ISA {

/// The largest magnitude of a level. Less for a table, at times, but that makes no difference.
constexpr int largest_level(Scheme scheme) {
  const int above_zero = scheme.has_table ? 0 : (1 << scheme.bits) - 1 - scheme.zero;
  return above_zero > scheme.zero ? above_zero : scheme.zero;
}

constexpr bool fits_in_half(Scheme scheme, int quads) {
  return 2 * quads * largest_level(scheme) * 127 <= INT16_MAX;
}

/// Whether a run is summed in the 16-bit halves of its lanes, and widened only at its end.
constexpr bool sums_in_halves(Scheme scheme) { return !SPRAT_DOT_QUADS && fits_in_half(scheme, 4); }

/// A run is the quads that are summed before anything is scaled: a group, or half of one.
constexpr int run_quads(Scheme scheme) {
  const bool overflows = sums_in_halves(scheme) && !fits_in_half(scheme, group_quads);
  return scheme.part_size == 16 || overflows ? group_quads / 2 : group_quads;
}

/// dot_pairs has 16 bits for two products. With codes of up to 255, two neighbouring levels may
/// therefore not add up to more than 128. Bounding their sum costs a fraction of a bit, and saves
/// moving the signs of the weights for every token. All builds do it, so that they agree.
constexpr bool bounds_pairs(Scheme scheme) { return scheme.zero == 128; }

/// What the bytes that are multiplied exceed their levels by. Where those bytes are signed, codes
/// that reach 255 have their zero taken off first.
constexpr int byte_zero(Scheme scheme) {
  return signed_codes && scheme.zero == 128 ? 0 : scheme.zero;
}

inline Ints add_halves(Ints pairs) { return dot_halves(pairs, splat(0x00010001)); }

template <Scheme S>
[[gnu::always_inline]] inline Ints add_quad(Ints sums, Ints codes, Ints levels) {
#if SPRAT_DOT_QUADS
  return dot_quads(sums, codes, levels);
#else
  const Ints pairs = dot_pairs(codes, levels);
  if constexpr (sums_in_halves(S)) {
    sums = bits_as<Ints>(bits_as<Halves>(sums) + bits_as<Halves>(pairs));
  } else {
    sums += add_halves(pairs);
  }
#if defined(__x86_64__) && !defined(SPRAT_EMULATED)
  asm("" : "+v"(sums));  // or the compiler regroups the additions, and runs out of registers
#endif
  return sums;
#endif
}

/// A part's scale in the form that finish_run takes.
template <Scheme S>
Ints as_run_scale(Ints scale) {
  return sums_in_halves(S) ? repeat_low_half(scale) : scale;
}

template <Scheme S>
Ints finish_run(Ints sums, Ints scale) {
  return sums_in_halves(S) ? dot_halves(sums, scale) : sums * scale;
}

}  // namespace sprat::cpu::SPRAT_ISA
