// Paged attention in f32, for any cache; and the merging of splits.
#include "sprat/backends/gpu/kernels/cached_head.h"

namespace sprat::gpu {
namespace {

static_assert(page_positions == warp_lanes);

constexpr int lane_values = 8;
constexpr int attending_warps = 4;

constexpr int value_runs(const PagedCall& call) {
  return static_cast<int>(blocks_for(call.cache.value_size, lane_values * warp_lanes));
}

// A warp takes a split of one query, a page at a time. Each lane scores a position, and then sums a
// few elements of the values.
template <class T>
struct LanesKernel : KernelDefaults {
  static constexpr int threads = attending_warps * warp_lanes;

  SPRAT_DEVICE static float product(const CachedHead<T>& head, const float* query) {
    constexpr int batch = 8;
    float sums[batch] = {};
    for (int first = 0; first < head.cache.head_size; first += batch) {
      SPRAT_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (first + i < head.cache.head_size)
          sums[i] += query[first + i] * head.read(false, lane_index(), first + i);
      }
    }
    return ((sums[0] + sums[1]) + (sums[2] + sums[3])) +
           ((sums[4] + sums[5]) + (sums[6] + sums[7]));
  }

  SPRAT_DEVICE static void run(const PagedCall& call, Shared&) {
    const int pieces = call.splits * value_runs(call);
    const int64_t row = int64_t{block_index() / pieces} * attending_warps + warp_index();
    if (row >= call.rows()) return;
    const int split = block_index() % call.splits;
    const int first_column =
        block_index() % pieces / call.splits * lane_values * warp_lanes + lane_index();
    const int64_t token = row / call.query_heads;
    const int key_head =
        static_cast<int>(row % call.query_heads) / (call.query_heads / call.cache.heads);
    const auto seen = SeenPositions::of(call, call.sequences[token], call.positions[token], 1);
    const float slope = call.slopes != nullptr ? log2_e * call.slopes[row % call.query_heads] : 0;

    float largest = -INFINITY;
    float total = 0;
    float sums[lane_values] = {};
    const int end = seen.template split_start<page_positions>(call, split + 1);
    for (int index = seen.template split_start<page_positions>(call, split); index < end; ++index) {
      const int page = seen.page(call, index);
      if (page < 0) continue;
      const CachedHead<T> head(call.cache, page, key_head);
      const int start = index * page_positions;
      const float own = score_of(call, product(head, call.queries + row * call.cache.head_size)) -
                        slope * static_cast<float>(seen.end - 1 - start - lane_index());
      const float score = seen.holds(start + lane_index()) ? own : -INFINITY;
      const float raised = fmaxf(largest, warp_max(score));
      const float fade = power_of_two(largest - raised);
      const float weight = power_of_two(score - raised);
      largest = raised;
      total = total * fade + warp_sum(weight);
      SPRAT_UNROLL
      for (float& sum : sums) sum *= fade;
      for (int at = greater(0, seen.first - start); at < lesser(page_positions, seen.end - start);
           ++at) {
        const float of_position = shuffle(weight, at);
        SPRAT_UNROLL
        for (int i = 0; i < lane_values; ++i) {
          const int column = first_column + i * warp_lanes;
          if (column < call.cache.value_size) sums[i] += of_position * head.read(true, at, column);
        }
      }
    }
    const SplitResult result = SplitResult::at(call, row, split, largest, total);
    SPRAT_UNROLL
    for (int i = 0; i < lane_values; ++i) {
      const int column = first_column + i * warp_lanes;
      if (column < call.cache.value_size) result.values[column] = sums[i] * result.factor;
    }
  }
};

// A warp takes 32 columns of one query. There are no more splits than lanes.
struct MergingKernel : KernelDefaults {
  static constexpr int threads = attending_warps * warp_lanes;

  SPRAT_DEVICE static void run(const PagedCall& call, Shared&) {
    const int size = call.cache.value_size;
    const int row_blocks = (size + threads - 1) / threads;
    const int64_t row = block_index() / row_blocks;
    const int column = block_index() % row_blocks * threads + thread_index();
    const float* partials = call.partials + row * call.splits * (size + 2);

    const bool has_split = lane_index() < call.splits;
    const float own_largest = has_split ? partials[lane_index() * (size + 2) + size] : -INFINITY;
    const float own_total = has_split ? partials[lane_index() * (size + 2) + size + 1] : 0;
    float values[warp_lanes];
    SPRAT_UNROLL
    for (int i = 0; i < warp_lanes; ++i) {
      values[i] = i < call.splits && column < size ? partials[i * (size + 2) + column] : 0;
    }

    const float largest = warp_max(own_largest);
    const float weight = power_of_two(own_largest - largest);
    float sum = 0;
    SPRAT_UNROLL
    for (int i = 0; i < warp_lanes; ++i) {
      if (i < call.splits) sum += shuffle(weight, i) * values[i];
    }
    const float share = SplitResult::share(call, row, largest, warp_sum(weight * own_total));
    if (column < size) call.result[row * size + column] = sum * share;
  }
};

}  // namespace

int splits_for_lanes(const Card& card, const PagedCall& call) {
  const int64_t blocks =
      greater<int64_t>(1, blocks_for(call.rows(), attending_warps) * value_runs(call));
  const auto wanted = static_cast<int>(8 * card.multiprocessors / blocks);
  return greater(1, lesser(wanted, lesser(warp_lanes, call.table_width)));
}

void attend_by_lanes(const Queue& queue, const PagedCall& call) {
  const int64_t blocks = blocks_for(call.rows(), attending_warps) * value_runs(call) * call.splits;
  with_cache_type(call.cache, [&]<class T>(T) { launch<LanesKernel<T>>(queue, blocks, call); });
}

void merge_splits(const Queue& queue, const PagedCall& call) {
  if (call.splits == 1) return;
  launch<MergingKernel>(
      queue, call.rows() * blocks_for(call.cache.value_size, MergingKernel::threads), call);
}

}  // namespace sprat::gpu
