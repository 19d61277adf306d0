#include "sprat/backends/gpu/kernels/attention_pairs.h"

namespace sprat::gpu {
namespace {

struct CheckStartsKernel : KernelDefaults {
  SPRAT_DEVICE static void run(const DenseAttentionCall& call, Shared&) {
    const IndexView& starts = call.starts;
    for (int i = thread_index(); i < starts.count; i += threads) {
      const int start = starts.data[i * starts.stride];
      const bool follows = i == 0 ? start == 0 : start >= starts.data[(i - 1) * starts.stride];
      if (!follows || (i == starts.count - 1 && start != call.queries)) {
        *call.finding = Finding::start;
      }
    }
  }
};

// A block takes a tile.
struct ClassifyKernel : KernelDefaults {
  using Shared = BlockSums<threads>;

  SPRAT_DEVICE static void run(const DenseAttentionCall& call, Shared& shared) {
    const MaskView& mask = call.mask;
    const int band = block_index() / mask_tiles_for(call.keys);
    const int plane = band / mask_tiles_for(call.queries);
    const int first_query = band % mask_tiles_for(call.queries) * mask_tile;
    const int first_key = block_index() % mask_tiles_for(call.keys) * mask_tile;
    // Beyond an edge, the last query or key is read again.
    const int key = lesser(first_key + thread_index() % mask_tile, call.keys - 1);
    float shows = 0;
    float adds = 0;
    SPRAT_UNROLL
    for (int row = 0; row < mask_tile; row += threads / mask_tile) {
      const int query = lesser(first_query + row + thread_index() / mask_tile, call.queries - 1);
      const float value =
          mask_value(mask, plane / mask.distinct_heads, plane % mask.distinct_heads, query, key);
      if (value != -INFINITY) shows = 1;
      if (value != 0) adds = 1;
    }
    shows = block_max(shows, shared);
    adds = block_max(adds, shared);
    if (thread_index() != 0) return;
    const TileKind shown = adds == 0 ? TileKind::clear : TileKind::mixed;
    mask.kinds[block_index()] = shows == 0 ? TileKind::hidden : shown;
  }
};

}  // namespace

void survey_attention(const Queue& queue, const DenseAttentionCall& call) {
  if (call.starts.count > 0) launch<CheckStartsKernel>(queue, 1, call);
  if (call.mask.data == nullptr) return;
  const int64_t planes = int64_t{call.mask.distinct_items} * call.mask.distinct_heads;
  launch<ClassifyKernel>(queue, planes * mask_tiles_for(call.queries) * mask_tiles_for(call.keys),
                         call);
}

}  // namespace sprat::gpu
