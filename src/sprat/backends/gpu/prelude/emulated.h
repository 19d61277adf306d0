// The prelude under an ordinary compiler, on the fibres of drivers/emulator.h.
#pragma once

#include <cstring>

#include "sprat/backends/gpu/drivers/emulator.h"
#include "sprat/backends/gpu/prelude/basics.h"
#include "sprat/backends/gpu/prelude/plain_bytes.h"
#include "sprat/quant/float16.h"

#define SPRAT_DEVICE inline
#define SPRAT_UNROLL
#define SPRAT_KEEP_LOOP

namespace sprat::gpu {

using emulator::barrier;
using emulator::commit_copies;
using emulator::wave_lanes;
using emulator::wave_shuffle;
using plain::dot4;
using plain::pick_bytes;

inline int thread_index() { return emulator::place.thread; }
inline int block_index() { return emulator::place.block; }
inline int block_count() { return emulator::place.blocks; }

inline float float_of_bits(uint32_t bits) { return std::bit_cast<float>(bits); }
inline uint32_t bits_of(float value) { return std::bit_cast<uint32_t>(value); }
inline float to_float(Half half) { return f16_to_float(half.bits); }

inline uint32_t halves_of(float low, float high) {
  return float_to_f16(low) | uint32_t{float_to_f16(high)} << 16;
}

inline uint32_t bfloats_of(float low, float high) {
  return bfloat_bits(bits_of(low)) | bfloat_bits(bits_of(high)) << 16;
}

inline uint32_t multiply_add_halves(uint32_t a, uint32_t b, uint32_t c) {
  const auto half = [&](int shift) {
    return fmaf(f16_to_float(a >> shift), f16_to_float(b >> shift), f16_to_float(c >> shift));
  };
  return halves_of(half(0), half(16));
}

inline uint32_t subtract_halves(uint32_t a, uint32_t b) {
  return multiply_add_halves(b, halves_of(-1, -1), a);
}

inline float power_of_two(float x) { return exp2f(x); }
inline float reciprocal(float x) { return 1 / x; }
inline float reciprocal_root(float x) { return 1 / sqrtf(x); }

inline void start_copy(Chunk& target, const void* source, bool valid) {
  emulator::start_copy(target, valid ? *static_cast<const Chunk*>(source) : Chunk{});
}

template <int Pending>
void await_copies() {
  emulator::await_copies(Pending);
}

inline void prefetch(const void*, int) {}
inline void await_inputs() { emulator::await_inputs(); }

template <class Kernel, class Call>
void start_kernel(const Queue& queue, int blocks, const Call& call) {
  using Shared = typename Kernel::Shared;
  static_assert(Kernel::threads % warp_lanes == 0 && Kernel::resident_blocks > 0);
  emulator::submit(queue.stream, {.blocks = blocks,
                                  .threads = Kernel::threads,
                                  .shared_bytes = sizeof(Shared),
                                  .starts_early = Kernel::starts_early,
                                  .call = &call,
                                  .call_bytes = sizeof call,
                                  .run = [](const void* copy, void* shared) {
                                    Kernel::run(*static_cast<const Call*>(copy),
                                                *static_cast<Shared*>(shared));
                                  }});
}

}  // namespace sprat::gpu
