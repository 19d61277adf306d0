// The prelude under hipcc, for AMD's cards.
#pragma once

#include <hip/hip_runtime.h>

#define SPRAT_DEVICE __device__ __forceinline__
#define SPRAT_UNROLL _Pragma("unroll")
#define SPRAT_KEEP_LOOP _Pragma("unroll 1")

#include "sprat/backends/gpu/prelude/clang_floats.h"
#include "sprat/backends/gpu/prelude/plain_bytes.h"
#include "sprat/backends/gpu/prelude/plain_memory.h"

namespace sprat::gpu {

// Compilers before ROCm 6 lack the first name, and those from 7 on the second.
#if defined(__GFX9__) || __AMDGCN_WAVEFRONT_SIZE == 64
inline constexpr int wave_lanes = 64;
#else
inline constexpr int wave_lanes = 32;
#endif

SPRAT_DEVICE int thread_index() { return __builtin_amdgcn_workitem_id_x(); }
SPRAT_DEVICE int block_index() { return __builtin_amdgcn_workgroup_id_x(); }
SPRAT_DEVICE int block_count() { return gridDim.x; }
SPRAT_DEVICE void barrier() { __syncthreads(); }

SPRAT_DEVICE uint32_t wave_shuffle(uint32_t bits, int lane) {
  return __builtin_amdgcn_ds_bpermute(4 * lane, bits);
}

SPRAT_DEVICE int dot4(uint32_t a, uint32_t b, int sum) {
#if defined(__GFX11__) || defined(__GFX12__)
  return __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#elif defined(__gfx900__) || defined(__gfx90c__) || defined(__gfx1010__)
  return plain::dot4(a, b, sum);
#else
  return __builtin_amdgcn_sdot4(a, b, sum, false);
#endif
}

// The instruction takes its high word first, and a whole byte for each pick.
SPRAT_DEVICE uint32_t pick_bytes(uint32_t a, uint32_t b, uint32_t picks) {
  picks = (picks & 0xFF) | (picks & 0xFF00) << 8;
  return __builtin_amdgcn_perm(b, a, (picks | picks << 4) & 0x07070707);
}

SPRAT_DEVICE float power_of_two(float x) { return exp2f(x); }
SPRAT_DEVICE float reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }
SPRAT_DEVICE float reciprocal_root(float x) { return rsqrtf(x); }

template <class Kernel, class Call>
__global__ __launch_bounds__(Kernel::threads) void run_kernel(const Call call) {
  extern __shared__ __attribute__((aligned(1024))) char memory[];
  Kernel::run(call, *reinterpret_cast<typename Kernel::Shared*>(memory));
}

template <class Kernel, class Call>
void start_kernel(const Queue& queue, int blocks, const Call& call) {
  void* arguments[] = {const_cast<Call*>(&call)};
  const hipError_t status = hipLaunchKernel(
      reinterpret_cast<const void*>(run_kernel<Kernel, Call>), dim3(blocks), dim3(Kernel::threads),
      arguments, sizeof(typename Kernel::Shared), static_cast<hipStream_t>(queue.stream));
  if (status != hipSuccess) fail_launch(hipGetErrorString(status));
}

}  // namespace sprat::gpu
