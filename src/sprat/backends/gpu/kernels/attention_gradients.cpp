#include "sprat/backends/gpu/kernels/attention_gradients.h"

#include "sprat/backends/gpu/kernels/any_floats.h"
#include "sprat/backends/gpu/kernels/attention_squares.h"

namespace sprat::gpu {
namespace {

// A block takes a tile of queries, and a team of lanes each of them.
struct SummaryKernel : KernelDefaults {
  static constexpr int team = threads / mask_tile;

  SPRAT_DEVICE static float dot_with_gradient(const AttentionBackwardCall& call,
                                              const HeadTile& tile, int query) {
    const HeadsView& a = call.result;
    const HeadsView& b = call.result_gradient;
    const int64_t a_row = row_offset(a, tile.item, query, tile.head);
    const int64_t b_row = row_offset(b, tile.item, query, tile.head);
    const int member = thread_index() % team;
    float sum = 0;
    if (a.column_stride != 1 || b.column_stride != 1) {
      for (int i = member; i < call.value_size; i += team) {
        sum += load_element(a.data, a.type, a_row + i * a.column_stride) *
               load_element(b.data, b.type, b_row + i * b.column_stride);
      }
      return sum;
    }
    for (int at = member * octet_size; at < call.value_size; at += team * octet_size) {
      const Octet<float> x = load_floats(a.data, a.type, a_row + at, call.value_size - at);
      const Octet<float> y = load_floats(b.data, b.type, b_row + at, call.value_size - at);
      SPRAT_UNROLL
      for (int i = 0; i < octet_size; ++i) sum += x[i] * y[i];
    }
    return sum;
  }

  SPRAT_DEVICE static void run(const AttentionBackwardCall& call, Shared&) {
    const HeadTile tile = query_tile(call, block_index());
    const int query = tile.first + thread_index() / team;
    const bool exists = query < call.queries;
    const float mean = warp_sum<1, team>(exists ? dot_with_gradient(call, tile, query) : 0);
    if (thread_index() % team != 0) return;
    const auto* logs = static_cast<const float*>(call.log_sum_exp.data);
    const float log = exists ? logs[row_offset(call.log_sum_exp, tile.item, query, tile.head)] : 0;
    // Where every score is -infinity, its weight should come out as zero and not NaN.
    call.summaries[summaries_offset(call, tile.item, tile.head) + query] = {
        log == -INFINITY ? 0 : log, mean};
  }
};

struct PairGradients {
  Patch weights;
  // Those of the unscaled scores.
  Patch gradients;
};

SPRAT_DEVICE PairGradients pair_gradients(const AttentionBackwardCall& call, const Meeting& meeting,
                                          Slab* slabs) {
  const HeadTile& queries = meeting.queries;
  PairGradients pairs = {};
  add_product<1>(&pairs.gradients,
                 rows_of(call.result_gradient, queries, call.queries, call.value_size),
                 rows_of(call.v, meeting.keys, call.keys, call.value_size), slabs);
  const QuerySummary* summaries =
      call.summaries + summaries_offset(call, queries.item, queries.head) + queries.first;
  SPRAT_UNROLL
  for (int y = 0; y < patch_size; ++y) {
    SPRAT_UNROLL
    for (float& gradient : pairs.gradients.values[y]) gradient -= summaries[patch_row() + y].mean;
  }
  pairs.weights = scores_of(call, meeting, slabs, &pairs.gradients);
  SPRAT_UNROLL
  for (int y = 0; y < patch_size; ++y) {
    const QuerySummary summary = summaries[patch_row() + y];
    SPRAT_UNROLL
    for (int x = 0; x < patch_size; ++x) {
      float& weight = pairs.weights.values[y][x];
      float& gradient = pairs.gradients.values[y][x];
      weight = power_of_two(log2_e * (weight - summary.log_sum_exp));
      gradient = call.scale * weight * gradient;
    }
  }
  return pairs;
}

struct FloatQueryGradientKernel : SquareAttentionKernel {
  SPRAT_DEVICE static void run(const AttentionBackwardCall& call, Shared& shared) {
    const int parts = HeadSums::parts_for(call.size);
    const HeadTile queries = query_tile(call, block_index() / parts);
    HeadSums sums = {block_index() % parts * HeadSums::width};
    for (KeyWalk walk(call, queries); walk.advance();) {
      shared.weights.put(pair_gradients(call, walk.now(), shared.slabs).gradients, true);
      sums.add(shared, rows_of(call.k, walk.now().keys, call.keys, call.size));
    }
    sums.write(call.q_gradient, call.q.type, queries, call.queries, call.heads, call.size);
  }
};

struct FloatKeyGradientKernel : SquareAttentionKernel {
  static constexpr int parts(const DenseAttentionCall& call) {
    return HeadSums::parts_for(greater(call.size, call.value_size));
  }

  SPRAT_DEVICE static void run(const AttentionBackwardCall& call, Shared& shared) {
    const HeadTile keys = key_tile(call, block_index() / parts(call));
    HeadSums of_keys = {block_index() % parts(call) * HeadSums::width};
    HeadSums of_values = of_keys;
    for (QueryWalk walk(call, keys); walk.advance();) {
      const HeadTile& queries = walk.now().queries;
      const PairGradients pairs = pair_gradients(call, walk.now(), shared.slabs);
      shared.weights.put(pairs.weights, false);
      of_values.add(shared, rows_of(call.result_gradient, queries, call.queries, call.value_size));
      shared.weights.put(pairs.gradients, false);
      of_keys.add(shared, rows_of(call.q, queries, call.queries, call.size));
    }
    of_keys.write(call.k_gradient, call.k.type, keys, call.keys, call.key_heads, call.size);
    of_values.write(call.v_gradient, call.v.type, keys, call.keys, call.key_heads, call.value_size);
  }
};

}  // namespace

void summarise_queries(const Queue& queue, const AttentionBackwardCall& call) {
  launch<SummaryKernel>(queue, head_tile_count(call, call.heads, call.queries), call);
}

void attention_gradients_in_floats(const Queue& queue, const AttentionBackwardCall& call) {
  const int64_t query_tiles = head_tile_count(call, call.heads, call.queries);
  const int64_t key_tiles = head_tile_count(call, call.key_heads, call.keys);
  launch<FloatQueryGradientKernel>(queue, query_tiles * HeadSums::parts_for(call.size), call);
  launch<FloatKeyGradientKernel>(queue, key_tiles * FloatKeyGradientKernel::parts(call), call);
}

}  // namespace sprat::gpu
