// Arm's NEON, and its dot product if SPRAT_VNNI is set.
#pragma once

#include <arm_neon.h>

#include "sprat/backends/cpu/simd/vectors.h"

#define SPRAT_DOT_QUADS 1

namespace sprat::cpu::SPRAT_ISA {

inline constexpr bool fused = true;
inline constexpr bool signed_codes = true;
inline constexpr int registers = 32;

inline Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }

inline Floats load(const F16* address) { return vcvt_f32_f16(read<float16x4_t>(address)); }

inline Floats load(const Bf16* address) {
  return bits_as<Floats>(vshll_n_u16(read<uint16x4_t>(address), 16));
}

inline Ints load(const int8_t* address) {
  return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(read<uint32_t>(address)))));
}

inline void store(F16* address, Floats value) { write(address, vcvt_f16_f32(value)); }

inline void store(int8_t* address, Ints value) {
  const int16x4_t halves = vmovn_s32(value);
  write(address, vget_lane_s32(vreinterpret_s32_s8(vmovn_s16(vcombine_s16(halves, halves))), 0));
}

inline Ints dot_quads(Ints sums, Ints codes, Ints levels) {
  const auto a = bits_as<int8x16_t>(codes);
  const auto b = bits_as<int8x16_t>(levels);
#if SPRAT_VNNI
  return vdotq_s32(sums, a, b);
#else
  return vpadalq_s16(sums,
                     vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b)));
#endif
}

inline Ints dot_halves(Ints a, Ints b) {
  const auto x = bits_as<int16x8_t>(a);
  const auto y = bits_as<int16x8_t>(b);
  return vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}

inline Ints look_up(Ints table, Ints codes) {
  return bits_as<Ints>(vqtbl1q_u8(bits_as<uint8x16_t>(table), bits_as<uint8x16_t>(codes)));
}

}  // namespace sprat::cpu::SPRAT_ISA
