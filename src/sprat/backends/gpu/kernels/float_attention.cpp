#include "sprat/backends/gpu/kernels/float_attention.h"

#include "sprat/backends/gpu/kernels/attention_squares.h"

namespace sprat::gpu {
namespace {

struct FloatAttentionKernel : SquareAttentionKernel {
  static constexpr int resident_blocks = 2;

  // Of one query so far. The total is that of this lane's keys.
  struct Softmax {
    float largest = -INFINITY;
    float total = 0;

    // Turns scores into weights, and returns the factor for what was summed before.
    SPRAT_DEVICE float weigh(float (&scores)[patch_size]) {
      const float before = largest;
      SPRAT_UNROLL
      for (const float score : scores) largest = fmaxf(largest, score);
      largest = warp_max<1, patches_across>(largest);
      const float base = largest == -INFINITY ? 0 : largest;
      const float factor = power_of_two(log2_e * (before - base));
      total *= factor;
      SPRAT_UNROLL
      for (float& score : scores) total += score = power_of_two(log2_e * (score - base));
      return factor;
    }
  };

  SPRAT_DEVICE static void run(const AttentionForwardCall& call, Shared& shared) {
    const int parts = HeadSums::parts_for(call.value_size);
    const HeadTile queries = query_tile(call, block_index() / parts);
    HeadSums sums = {block_index() % parts * HeadSums::width};
    Softmax rows[patch_size];
    for (KeyWalk walk(call, queries); walk.advance();) {
      Patch weights = scores_of(call, walk.now(), shared.slabs);
      SPRAT_UNROLL
      for (int y = 0; y < patch_size; ++y) sums.scale_row(y, rows[y].weigh(weights.values[y]));
      shared.weights.put(weights, true);
      sums.add(shared, rows_of(call.v, walk.now().keys, call.keys, call.value_size));
    }
    SPRAT_UNROLL
    for (int y = 0; y < patch_size; ++y) {
      const float total = warp_sum<1, patches_across>(rows[y].total);
      sums.scale_row(y, total == 0 ? 0 : reciprocal(total));
      const int query = queries.first + patch_row() + y;
      if (query < call.queries && sums.first_column + patch_column() == 0) {
        call.log_sum_exp[result_row(call, queries.item, query, queries.head)] =
            rows[y].largest + logf(total);
      }
    }
    sums.write(call.result, call.q.type, queries, call.queries, call.heads, call.value_size);
  }
};

}  // namespace

void attend_in_floats(const Queue& queue, const AttentionForwardCall& call) {
  const int64_t tiles = head_tile_count(call, call.heads, call.queries);
  launch<FloatAttentionKernel>(queue, tiles * HeadSums::parts_for(call.value_size), call);
}

}  // namespace sprat::gpu
