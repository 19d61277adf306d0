// Kernels in which each thread works alone, on one of `call.count` items.
#pragma once

#include "sprat/backends/gpu/kernels/grid.h"

namespace sprat::gpu {

template <class Item, class Call>
struct ItemKernel : KernelDefaults {
  SPRAT_DEVICE static void run(const Call& call, Shared&) {
    const int64_t at = thread_in_grid<threads>();
    if (at < call.count) Item::run(call, at);
  }
};

/// `Item` is a type with `static void run(const Call&, int64_t at)`.
template <class Item, class Call>
void launch_items(const Queue& queue, const Call& call) {
  launch_threads<ItemKernel<Item, Call>>(queue, call.count, call);
}

}  // namespace sprat::gpu
