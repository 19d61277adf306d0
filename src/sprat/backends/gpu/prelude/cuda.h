// The prelude under nvcc, from sm_75 on.
#pragma once

#include <cuda_runtime.h>

#include "sprat/backends/gpu/prelude/basics.h"

#define SPRAT_DEVICE __device__ __forceinline__
#define SPRAT_UNROLL _Pragma("unroll")
#define SPRAT_KEEP_LOOP _Pragma("unroll 1")

namespace sprat::gpu {

inline constexpr int wave_lanes = 32;

SPRAT_DEVICE int thread_index() { return threadIdx.x; }
SPRAT_DEVICE int block_index() { return blockIdx.x; }
SPRAT_DEVICE int block_count() { return gridDim.x; }
SPRAT_DEVICE void barrier() { __syncthreads(); }
SPRAT_DEVICE uint32_t wave_shuffle(uint32_t bits, int lane) { return __shfl_sync(~0U, bits, lane); }

SPRAT_DEVICE int dot4(uint32_t a, uint32_t b, int sum) {
  return __dp4a(static_cast<int>(a), static_cast<int>(b), sum);
}
SPRAT_DEVICE uint32_t pick_bytes(uint32_t a, uint32_t b, uint32_t picks) {
  return __byte_perm(a, b, picks);
}

SPRAT_DEVICE float float_of_bits(uint32_t bits) { return __uint_as_float(bits); }
SPRAT_DEVICE uint32_t bits_of(float value) { return __float_as_uint(value); }

SPRAT_DEVICE float to_float(Half half) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half.bits));
  return value;
}

SPRAT_DEVICE uint32_t halves_of(float low, float high) {
  uint32_t pair;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
#else
  asm("{ .reg .f16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, {a, b}; }"
      : "=r"(pair)
      : "f"(low), "f"(high));
#endif
  return pair;
}

SPRAT_DEVICE uint32_t bfloats_of(float low, float high) {
#if __CUDA_ARCH__ >= 800
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
  return pair;
#else
  return bfloat_bits(bits_of(low)) | bfloat_bits(bits_of(high)) << 16;
#endif
}

SPRAT_DEVICE uint32_t subtract_halves(uint32_t a, uint32_t b) {
  asm("sub.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

SPRAT_DEVICE uint32_t multiply_add_halves(uint32_t a, uint32_t b, uint32_t c) {
  asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
  return a;
}

SPRAT_DEVICE float power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

SPRAT_DEVICE float reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

SPRAT_DEVICE float reciprocal_root(float x) { return rsqrtf(x); }

SPRAT_DEVICE uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

SPRAT_DEVICE void start_copy(Chunk& target, const void* source, bool valid) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(&target)),
               "l"(source), "r"(valid ? 16 : 0)
               : "memory");
#else
  target = valid ? *static_cast<const Chunk*>(source) : Chunk{};
#endif
}

SPRAT_DEVICE void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <int Pending>
SPRAT_DEVICE void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

SPRAT_DEVICE void prefetch(const void* address, int bytes) {
  const int lane = thread_index() % warp_lanes;
#if __CUDA_ARCH__ >= 900
  if (lane == 0)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address), "r"(bytes));
#else
  for (int at = 64 * lane; at < bytes; at += 64 * warp_lanes) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(static_cast<const char*>(address) + at));
  }
#endif
}

SPRAT_DEVICE void await_inputs() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Each kernel lets the next start at once, so launching and fetching weights overlap earlier work.
// None ends before the one ahead of it, so waiting for that one is waiting for all.
template <class Kernel, class Call>
__global__ __launch_bounds__(Kernel::threads, Kernel::resident_blocks) void run_kernel(
    const __grid_constant__ Call call) {
  extern __shared__ __align__(1024) char memory[];
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  if constexpr (!Kernel::starts_early) await_inputs();
  Kernel::run(call, *reinterpret_cast<typename Kernel::Shared*>(memory));
}

template <class Kernel, class Call>
void start_kernel(const Queue& queue, int blocks, const Call& call) {
  const auto check = [](cudaError_t status) {
    if (status != cudaSuccess) fail_launch(cudaGetErrorString(status));
  };
  constexpr int shared_bytes = sizeof(typename Kernel::Shared);
  const auto kernel = run_kernel<Kernel, Call>;
  if (shared_bytes > 48 << 10) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  }
  cudaLaunchAttribute overlap = {.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {.gridDim = dim3(blocks),
                                     .blockDim = dim3(Kernel::threads),
                                     .dynamicSmemBytes = shared_bytes,
                                     .stream = static_cast<cudaStream_t>(queue.stream),
                                     .attrs = &overlap,
                                     .numAttrs = queue.card->overlaps_kernels ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, call));
}

}  // namespace sprat::gpu
