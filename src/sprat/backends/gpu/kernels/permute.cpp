// A counting sort. A choice's place is the sum of its expert's start, that expert's choices in
// earlier parts, and its rank among those of its own part.
#include "sprat/backends/gpu/kernels/permute.h"

#include "sprat/backends/gpu/kernels/grid.h"
#include "sprat/backends/gpu/kernels/octets.h"

namespace sprat::gpu {
namespace {

SPRAT_DEVICE int expert_of(const PermuteCall& call, int64_t choice) {
  const int expert = call.experts[choice];
  return in_range(expert, call.expert_count, Finding::expert, call.finding) ? expert : 0;
}

// A block ranks and tallies one part.
struct TallyKernel : KernelDefaults {
  static constexpr int threads = permute_part;
  struct Shared {
    alignas(Chunk) int experts[threads];
  };

  SPRAT_DEVICE static void run(const PermuteCall& call, Shared& shared) {
    const int64_t choice = thread_in_grid<threads>();
    const int expert = choice < call.choices ? expert_of(call, choice) : -1;
    shared.experts[thread_index()] = expert;
    int32_t* tallies = call.tallies + block_index();
    for (int64_t i = thread_index(); i < call.expert_count; i += threads) {
      tallies[i * call.parts] = 0;
    }
    barrier();
    if (expert < 0) return;
    int rank = 0;
    int tally = 0;
    for (int i = 0; i < threads; ++i) {
      if (i == thread_index()) rank = tally;
      tally += shared.experts[i] == expert ? 1 : 0;
    }
    call.ranks[choice] = rank;
    if (rank == 0) tallies[int64_t{expert} * call.parts] = tally;
  }
};

struct ScanCall {
  int32_t* rows;
  int64_t width;
  int32_t* totals;
};

// A block replaces each number of a row by the sum of those before it.
struct ScanKernel : KernelDefaults {
  struct Shared {
    int of_threads[threads];
  };

  SPRAT_DEVICE static void run(const ScanCall& call, Shared& shared) {
    int32_t* row = call.rows + block_index() * call.width;
    const int64_t each = blocks_for(call.width, threads);
    const int64_t first = thread_index() * each;
    const int64_t end = lesser(first + each, call.width);
    int sum = 0;
    for (int64_t i = first; i < end; ++i) sum += row[i];
    shared.of_threads[thread_index()] = sum;
    barrier();
    sum = 0;
    for (int i = 0; i < thread_index(); ++i) sum += shared.of_threads[i];
    for (int64_t i = first; i < end; ++i) {
      const int own = row[i];
      row[i] = sum;
      sum += own;
    }
    if (thread_index() == threads - 1) call.totals[block_index()] = sum;
  }
};

// How many choices come before this one. All lanes of the warp must ask the same.
SPRAT_DEVICE int count_ahead(const PermuteCall& call, int64_t expert, int choice) {
  int ahead = 0;
  for (int i = lane_index(); i < call.choices; i += warp_lanes) {
    const int other = expert_of(call, i);
    ahead += other < expert || (other == expert && i < choice) ? 1 : 0;
  }
  return warp_sum(ahead);
}

SPRAT_DEVICE int place_of(const PermuteCall& call, int choice) {
  const int64_t expert = expert_of(call, choice);
  if (call.tallies == nullptr) return count_ahead(call, expert, choice);
  return call.starts[expert] + call.tallies[expert * call.parts + choice / permute_part] +
         call.ranks[choice];
}

// A warp copies a segment of a row for one choice. Any further warps find one start each.
template <class T>
struct ScatterKernel : KernelDefaults {
  static constexpr int pieces = 8 / sizeof(T);
  static constexpr int stride = warp_lanes * octet_size;

  static constexpr int64_t segments(const PermuteCall& call) {
    return greater<int64_t>(blocks_for(call.width, pieces * stride), 1);
  }

  static constexpr int64_t warps(const PermuteCall& call) {
    return call.choices * segments(call) + (call.tallies == nullptr ? call.expert_count + 1 : 0);
  }

  SPRAT_DEVICE static void run(const PermuteCall& call, Shared&) {
    const int64_t warp = warp_in_grid<threads>();
    if (warp >= warps(call)) return;
    if (const int64_t expert = warp - call.choices * segments(call); expert >= 0) {
      const int start = count_ahead(call, expert, 0);
      if (lane_index() == 0) call.starts[expert] = start;
      return;
    }
    const int choice = static_cast<int>(warp / segments(call));
    const int64_t first = warp % segments(call) * pieces * stride + lane_index() * octet_size;
    const T* source = static_cast<const T*>(call.x) + choice / call.each * call.width + first;
    Octet<T> octets[pieces];
    SPRAT_UNROLL
    for (int i = 0; i < pieces; ++i) {
      octets[i] = load_octet(source + i * stride, call.width - first - i * stride);
    }
    const int place = place_of(call, choice);
    if (first == 0) call.places[choice] = place;
    T* target = static_cast<T*>(call.rows) + place * call.width + first;
    SPRAT_UNROLL
    for (int i = 0; i < pieces; ++i) {
      store_octet(target + i * stride, octets[i], call.width - first - i * stride);
    }
  }
};

}  // namespace

void permute(const Queue& queue, const PermuteCall& call) {
  if (call.tallies != nullptr) {
    launch<TallyKernel>(queue, call.parts, call);
    launch<ScanKernel>(queue, call.expert_count, ScanCall{call.tallies, call.parts, call.starts});
    launch<ScanKernel>(queue, 1,
                       ScanCall{call.starts, call.expert_count, call.starts + call.expert_count});
  }
  with_float_type(call.type, [&]<class T>(T) {
    launch_warps<ScatterKernel<T>>(queue, ScatterKernel<T>::warps(call), call);
  });
}

}  // namespace sprat::gpu
