#include "sprat/backends/gpu/kernels/top_token.h"

#include "sprat/backends/gpu/kernels/candidates.h"

namespace sprat::gpu {
namespace {

// A block finds the winner of one part.
struct PartWinnerKernel : KernelDefaults {
  static constexpr int warps = threads / warp_lanes;
  static constexpr int each = top_token_part / threads;
  struct Shared {
    Candidate of_warps[warps];
  };

  SPRAT_DEVICE static void run(const TopTokenCall& call, Shared& shared) {
    const float* row = call.logits + block_index() / call.parts * call.width;
    const int64_t first = block_index() % call.parts * top_token_part + thread_index();
    Candidate best = Candidate::none();
    SPRAT_UNROLL
    for (int i = 0; i < each; ++i) {
      const int token = static_cast<int>(lesser(first + i * threads, call.width - 1));
      const float logit = row[token];
      best = better(best, fabsf(logit) < INFINITY ? Candidate{logit, token}
                                                  : Candidate{INFINITY, no_top_token});
    }
    best = warp_best(best);
    if (lane_index() == 0) shared.of_warps[warp_index()] = best;
    barrier();
    if (thread_index() != 0) return;
    SPRAT_UNROLL
    for (int i = 1; i < warps; ++i) best = better(best, shared.of_warps[i]);
    if (call.parts == 1) {
      call.tokens[block_index()] = best.index;
    } else {
      static_cast<Candidate*>(call.winners)[block_index()] = best;
    }
  }
};

// A warp chooses among the winners of one row.
struct RowWinnerKernel : KernelDefaults {
  static constexpr int threads = warp_lanes;

  SPRAT_DEVICE static void run(const TopTokenCall& call, Shared&) {
    const auto* winners = static_cast<const Candidate*>(call.winners) + block_index() * call.parts;
    Candidate best = Candidate::none();
    for (int i = lane_index(); i < call.parts; i += warp_lanes) best = better(best, winners[i]);
    best = warp_best(best);
    if (lane_index() == 0) call.tokens[block_index()] = best.index;
  }
};

}  // namespace

void find_top_tokens(const Queue& queue, const TopTokenCall& call) {
  launch<PartWinnerKernel>(queue, call.rows * call.parts, call);
  if (call.parts > 1) launch<RowWinnerKernel>(queue, call.rows, call);
}

}  // namespace sprat::gpu
