// Launches that give each item of work a thread or a warp.
#pragma once

#include "sprat/backends/gpu/prelude/prelude.h"

namespace sprat::gpu {

/// The last block's threads and warps may lie beyond the last item.
template <int Threads>
SPRAT_DEVICE int64_t thread_in_grid() {
  return int64_t{block_index()} * Threads + thread_index();
}

template <int Threads>
SPRAT_DEVICE int64_t warp_in_grid() {
  return int64_t{block_index()} * (Threads / warp_lanes) + warp_index();
}

template <class Kernel, class Call>
void launch_threads(const Queue& queue, int64_t threads, const Call& call) {
  launch<Kernel>(queue, blocks_for(threads, Kernel::threads), call);
}

template <class Kernel, class Call>
void launch_warps(const Queue& queue, int64_t warps, const Call& call) {
  launch_threads<Kernel>(queue, warps * warp_lanes, call);
}

}  // namespace sprat::gpu
