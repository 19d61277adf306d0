// The prelude under Intel's SYCL compiler. A warp is a sub-group.
#pragma once

#include "sprat/backends/gpu/drivers/sycl_stream.h"

#define SPRAT_DEVICE inline __attribute__((always_inline))
#define SPRAT_UNROLL _Pragma("unroll")
#define SPRAT_KEEP_LOOP _Pragma("unroll 1")

#include "sprat/backends/gpu/prelude/clang_floats.h"
#include "sprat/backends/gpu/prelude/plain_bytes.h"
#include "sprat/backends/gpu/prelude/plain_memory.h"

namespace sprat::gpu {

using plain::dot4;
using plain::pick_bytes;

inline constexpr int wave_lanes = warp_lanes;

SPRAT_DEVICE sycl::nd_item<1> own_item() {
  return sycl::ext::oneapi::this_work_item::get_nd_item<1>();
}

SPRAT_DEVICE int thread_index() { return static_cast<int>(own_item().get_local_id(0)); }
SPRAT_DEVICE int block_index() { return static_cast<int>(own_item().get_group(0)); }
SPRAT_DEVICE int block_count() { return static_cast<int>(own_item().get_group_range(0)); }
SPRAT_DEVICE void barrier() { sycl::group_barrier(own_item().get_group()); }

SPRAT_DEVICE uint32_t wave_shuffle(uint32_t bits, int lane) {
  return sycl::select_from_group(own_item().get_sub_group(), bits, lane);
}

SPRAT_DEVICE float power_of_two(float x) { return sycl::exp2(x); }
SPRAT_DEVICE float reciprocal(float x) { return 1 / x; }
SPRAT_DEVICE float reciprocal_root(float x) { return sycl::rsqrt(x); }

template <class Kernel, class Call>
struct BoundKernel {
  Call call;

  [[sycl::reqd_sub_group_size(warp_lanes)]] void operator()(sycl::nd_item<1> item) const {
    using sycl::ext::oneapi::group_local_memory_for_overwrite;
    Kernel::run(call, *group_local_memory_for_overwrite<typename Kernel::Shared>(item.get_group()));
  }
};

template <class Kernel, class Call>
void start_kernel(const Queue& queue, int blocks, const Call& call) {
  const sycl::nd_range<1> grid(size_t{Kernel::threads} * blocks, Kernel::threads);
  submit_to(queue.stream, [grid, kernel = BoundKernel<Kernel, Call>{call}](sycl::handler& handler) {
    handler.parallel_for(grid, kernel);
  });
}

}  // namespace sprat::gpu
