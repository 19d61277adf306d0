// The language of the kernels. Each compiler's header defines, for device code:
//
//   thread_index(), block_index(), block_count()   blocks and grids have one dimension
//   barrier()                 for the block. Either all of its threads reach it, or none does.
//   wave_shuffle(bits, lane)  the value of a lane of the hardware's wave, of `wave_lanes`
//   dot4(a, b, sum)           adds the products of four signed bytes
//   pick_bytes(a, b, picks)   a byte of a and b, numbered 0 to 7, for each nibble of `picks`
//   to_float(Half), halves_of(low, high), bfloats_of(low, high), float_of_bits(), bits_of()
//   subtract_halves(a, b), multiply_add_halves(a, b, c)   on pairs of f16
//   power_of_two(x), reciprocal(x), reciprocal_root(x)    which may be out by a last place or two
//   start_copy(chunk, source, valid)   to shared memory; or zeros, with nothing read
//   commit_copies(), await_copies<N>() until at most N of this thread's commits are pending
//   prefetch(address, bytes)  whole chunks, into the last level of cache; called by a whole warp
//   await_inputs()            see KernelDefaults
//
// and, for the host, start_kernel<Kernel>(queue, blocks, call). tiles.h adds the matrix units.
#pragma once

#if defined(__HIP__)
#include "sprat/backends/gpu/prelude/hip.h"
#elif defined(__CUDACC__)
#include "sprat/backends/gpu/prelude/cuda.h"
#elif defined(SYCL_LANGUAGE_VERSION)
#include "sprat/backends/gpu/prelude/sycl.h"
#else
#include "sprat/backends/gpu/prelude/emulated.h"
#endif

namespace sprat::gpu {

template <class T>
constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

constexpr int64_t blocks_for(int64_t count, int64_t each) { return (count + each - 1) / each; }

/// With no blocks, nothing runs.
template <class Kernel, class Call>
void launch(const Queue& queue, int64_t blocks, const Call& call) {
  if (blocks == 0) return;
  if (blocks > INT32_MAX) fail_launch("the call is too large");
  __atomic_fetch_add(queue.launches, 1, __ATOMIC_RELAXED);
  start_kernel<Kernel>(queue, static_cast<int>(blocks), call);
}

SPRAT_DEVICE int lane_index() { return static_cast<unsigned>(thread_index()) % warp_lanes; }
SPRAT_DEVICE int warp_index() { return static_cast<unsigned>(thread_index()) / warp_lanes; }

SPRAT_DEVICE bool is_aligned(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % sizeof(Chunk) == 0;
}

/// To global memory, in one instruction. Left to itself, nvcc sometimes makes four.
SPRAT_DEVICE void store_chunk(Chunk* target, const Chunk& chunk) {
#ifdef __NVCC__
  asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(target)),
               "r"(chunk.words[0]), "r"(chunk.words[1]), "r"(chunk.words[2]), "r"(chunk.words[3])
               : "memory");
#else
  *target = chunk;
#endif
}

/// Whether an index that a kernel has read is in [0, count). If not, the host will throw.
SPRAT_DEVICE bool in_range(int64_t index, int64_t count, Finding what, Finding* finding) {
  if (index >= 0 && index < count) return true;
  *finding = what;
  return false;
}

SPRAT_DEVICE float to_float(float value) { return value; }
SPRAT_DEVICE float to_float(BFloat value) { return float_of_bits(uint32_t{value.bits} << 16); }

template <class T>
inline constexpr bool is_half = false;
template <>
inline constexpr bool is_half<Half> = true;

/// Two values of a 16-bit float type in one word.
template <class T>
SPRAT_DEVICE uint32_t pair_of(float low, float high) {
  return is_half<T> ? halves_of(low, high) : bfloats_of(low, high);
}

template <class T>
SPRAT_DEVICE T rounded(float value) {
  if constexpr (sizeof(T) == sizeof(float)) {
    return value;
  } else {
    return {static_cast<uint16_t>(pair_of<T>(value, 0))};
  }
}

/// The value of a lane of this warp. All of its lanes must make the call.
SPRAT_DEVICE uint32_t shuffle(uint32_t value, int lane) {
  return wave_shuffle(value, (thread_index() & (wave_lanes - warp_lanes)) + lane);
}
SPRAT_DEVICE int shuffle(int value, int lane) {
  return static_cast<int>(shuffle(static_cast<uint32_t>(value), lane));
}
SPRAT_DEVICE float shuffle(float value, int lane) {
  return float_of_bits(shuffle(bits_of(value), lane));
}

/// The same as warp_index(), but the compiler then knows that it is the same for every lane.
SPRAT_DEVICE int uniform_warp_index() { return shuffle(warp_index(), 0); }

/// Combines the lanes whose indices differ only in the bits from `First` to below `End`. They all
/// get the same bits.
template <int First = 1, int End = warp_lanes, class T, class Combine>
SPRAT_DEVICE T warp_reduce(T value, Combine combine) {
  SPRAT_UNROLL
  for (int bit = First; bit < End; bit *= 2)
    value = combine(value, shuffle(value, lane_index() ^ bit));
  return value;
}

template <int First = 1, int End = warp_lanes, class T>
SPRAT_DEVICE T warp_sum(T value) {
  return warp_reduce<First, End>(value, [](T a, T b) { return a + b; });
}

template <int First = 1, int End = warp_lanes>
SPRAT_DEVICE float warp_max(float value) {
  return warp_reduce<First, End>(value, [](float a, float b) { return fmaxf(a, b); });
}

template <int Threads>
struct BlockSums {
  float of_warps[Threads / warp_lanes];
};

template <int Threads, class Combine>
SPRAT_DEVICE float block_reduce(float value, BlockSums<Threads>& shared, Combine combine) {
  value = warp_reduce(value, combine);
  barrier();  // an earlier result may still be being read
  if (lane_index() == 0) shared.of_warps[warp_index()] = value;
  barrier();
  value = shared.of_warps[0];
  SPRAT_UNROLL
  for (int i = 1; i < Threads / warp_lanes; ++i) value = combine(value, shared.of_warps[i]);
  return value;
}

template <int Threads>
SPRAT_DEVICE float block_sum(float value, BlockSums<Threads>& shared) {
  return block_reduce(value, shared, [](float a, float b) { return a + b; });
}

template <int Threads>
SPRAT_DEVICE float block_max(float value, BlockSums<Threads>& shared) {
  return block_reduce(value, shared, [](float a, float b) { return fmaxf(a, b); });
}

}  // namespace sprat::gpu
