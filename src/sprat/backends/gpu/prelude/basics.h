// What the prelude is the same in for every compiler. prelude.h lists what each must add.
#pragma once

#include <cmath>
#include <cstdint>

#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

/// Kernels see warps of 32 on every card. A wider wave holds two, which never exchange values.
inline constexpr int warp_lanes = 32;
inline constexpr float log2_e = 1.4426950409F;

struct Half {
  uint16_t bits;
};

struct BFloat {
  uint16_t bits;
};

/// Rounds the bits of a float to those of a bf16, where no instruction does.
constexpr uint32_t bfloat_bits(uint32_t bits) {
  if ((bits & 0x7FFFFFFF) > 0x7F800000) return bits >> 16 | 0x40;  // NaN must stay NaN
  return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

/// The widest load or store.
struct alignas(16) Chunk {
  uint32_t words[4];
};

/// A kernel is a type with `static void run(const Call&, Shared&)`, and may hide any of these.
struct KernelDefaults {
  static constexpr int threads = 256;
  /// How many blocks should fit on a multiprocessor, which bounds the registers of a thread.
  static constexpr int resident_blocks = 1;
  /// If true, it may start while earlier kernels run. Each thread must then call await_inputs()
  /// before it touches anything but weights.
  static constexpr bool starts_early = false;
  /// A block's shared memory, which starts with arbitrary values.
  struct Shared {};
};

}  // namespace sprat::gpu
