#include <algorithm>
#include <cstring>

#include "sprat/backends/builtins.h"
#include "sprat/backends/cpu/instruction_set.h"
#include "sprat/base/stopwatch.h"
#include "sprat/base/thread_pool.h"
#include "sprat/tensor/device.h"

namespace sprat {

double measure_read_bandwidth() {
  // Far more than any last-level cache, in pieces that threads can take from one another.
  constexpr int64_t piece = 4 << 20;
  const int64_t pieces = std::clamp<int64_t>(host().free_bytes() / 4 / piece, 1, 128);
  const Buffer memory = host().allocate((pieces + 1) * piece, Lifetime::model);
  parallel_for(pieces, [&](int64_t i) { std::memset(memory.get() + i * piece, 1, piece); });

  const auto read = cpu::chosen_instruction_set().floats->read_memory;
  double best = 0;
  for (const int streams : {1, 2, 4, 8}) {
    for (const int prefetch_distance : {0, 512}) {
      // Runs that start a power of two apart would compete for the same sets of the cache.
      const int64_t run = piece / streams - 4096 - 192;
      double seconds[5];
      for (double& taken : seconds) {
        const Stopwatch stopwatch;
        parallel_for(pieces, [&](int64_t i) {
          read(memory.get() + i * piece, run, streams, prefetch_distance);
        });
        taken = stopwatch.seconds();
      }
      std::ranges::sort(seconds);
      best = std::max(best, static_cast<double>(pieces * run * streams) / seconds[2]);
    }
  }
  return best;
}

}  // namespace sprat
