// Brings loads of tiles from global to shared memory, two ahead of their use. The source holds them
// byte for byte as they are wanted. Every thread of the block makes every call, in this order:
//
//   open();  send(0);  send(1);  for each n: { receive(n);  release(n - 1);  send(n + 2); }
//   close();
//
// A null source sends nothing. A warp releases a load once its products with it have been awaited.
#pragma once

#include "sprat/backends/gpu/prelude/tiles.h"

namespace sprat::gpu {

template <class Load, int Threads>
struct Conveyor {
  static constexpr unsigned slots = 3;

  Load loads[slots];
  /// Hopper's barriers, which count bytes and warps.
  uint64_t filled[slots];
  uint64_t emptied[slots];

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
  // One thread drives the copy engine, and no warp waits for another unless it is a whole load
  // ahead.
  SPRAT_DEVICE void open() {
    if (thread_index() < slots) {
      asm volatile(
          "mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared_address(filled + thread_index())));
      asm volatile(
          "mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(emptied + thread_index())),
          "n"(Threads / warp_lanes));
      publish_tiles();
    }
    barrier();
  }

  SPRAT_DEVICE void send(unsigned n, const Load* source) {
    if (source == nullptr || thread_index() != 0) return;
    if (n >= slots) await(emptied, n - slots);
    const uint32_t counter = shared_address(filled + n % slots);
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(counter),
                 "n"(sizeof(Load)));
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
            "r"(shared_address(loads + n % slots)),
        "l"(source), "n"(sizeof(Load)), "r"(counter)
        : "memory");
  }

  SPRAT_DEVICE const Load& receive(unsigned n) {
    await(filled, n);
    return loads[n % slots];
  }

  SPRAT_DEVICE void release(unsigned n) {
    if (lane_index() != 0) return;
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(emptied + n % slots))
                 : "memory");
  }

  SPRAT_DEVICE void close() {
    barrier();
    if (thread_index() >= slots) return;
    asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(shared_address(filled + thread_index())));
    asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(shared_address(emptied + thread_index())));
  }

  SPRAT_DEVICE static void await(const uint64_t* barriers, unsigned n) {
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1;"
        " @!done bra again; }" ::"r"(shared_address(barriers + n % slots)),
        "r"(n / slots % 2)
        : "memory");
  }
#else
  // Products are finished as they are made, so the barrier in receive() also frees the load before.
  SPRAT_DEVICE void open() {}

  SPRAT_DEVICE void send(unsigned n, const Load* source) {
    SPRAT_UNROLL
    for (int i = 0; i < static_cast<int>(sizeof(Load) / sizeof(Chunk)) / Threads; ++i) {
      const int at = i * Threads + thread_index();
      if (source == nullptr) break;
      start_copy(reinterpret_cast<Chunk*>(loads + n % slots)[at],
                 reinterpret_cast<const Chunk*>(source) + at, true);
    }
    commit_copies();
  }

  SPRAT_DEVICE const Load& receive(unsigned n) {
    await_copies<1>();
    barrier();
    return loads[n % slots];
  }

  SPRAT_DEVICE void release(unsigned) {}
  SPRAT_DEVICE void close() { barrier(); }
#endif
};

}  // namespace sprat::gpu
