// Which queries of a DenseAttentionCall see which keys.
#pragma once

#include "sprat/backends/gpu/kernels/dense_attention.h"
#include "sprat/backends/gpu/kernels/octets.h"

namespace sprat::gpu {

/// Is empty unless first < end.
struct RowRange {
  int first;
  int end;

  SPRAT_DEVICE bool holds(int row) const { return row >= first && row < end; }
};

constexpr int mask_tiles_for(int rows) { return (rows + mask_tile - 1) / mask_tile; }

/// The rows that share a sequence with this one, of `length` in all. Even bad starts stay within.
SPRAT_DEVICE RowRange sequence_around(const DenseAttentionCall& call, int row, int length) {
  RowRange rows = {0, length};
  for (int low = 0, high = call.starts.count; low < high;) {
    const int middle = (low + high) / 2;
    const int start = call.starts.data[middle * call.starts.stride];
    if (start <= row) {
      rows.first = greater(rows.first, start);
      low = middle + 1;
    } else {
      rows.end = lesser(rows.end, start);
      high = middle;
    }
  }
  return rows;
}

/// The keys that a query sees, but for the mask. Neither bound falls as the query rises.
SPRAT_DEVICE RowRange keys_of(const DenseAttentionCall& call, int query) {
  const RowRange keys = sequence_around(call, query, call.keys);
  return {greater(keys.first, query + 1 - call.window),
          call.causal ? lesser(keys.end, query + 1) : keys.end};
}

/// The queries that see a key, likewise.
SPRAT_DEVICE RowRange queries_of(const DenseAttentionCall& call, int key) {
  const RowRange queries = sequence_around(call, key, call.queries);
  return {call.causal ? greater(queries.first, key) : queries.first,
          key + lesser(queries.end - key, call.window)};
}

/// The keys that any query of a tile sees, but for the mask.
SPRAT_DEVICE RowRange keys_of_tile(const DenseAttentionCall& call, int first_query) {
  const int last = lesser(first_query + mask_tile, call.queries) - 1;
  return {keys_of(call, first_query).first, keys_of(call, last).end};
}

SPRAT_DEVICE RowRange queries_of_tile(const DenseAttentionCall& call, int first_key) {
  const int last = lesser(first_key + mask_tile, call.keys) - 1;
  return {queries_of(call, first_key).first, queries_of(call, last).end};
}

/// Negative if the map names none that exists.
SPRAT_DEVICE int key_head_of(const DenseAttentionCall& call, int head) {
  if (call.head_map.data == nullptr) return head / (call.heads / call.key_heads);
  const int mapped = call.head_map.data[head * call.head_map.stride];
  return in_range(mapped, call.key_heads, Finding::head, call.finding) ? mapped : -1;
}

/// What the mask, which must exist, adds to a score: -infinity if it hides the pair.
SPRAT_DEVICE float mask_value(const MaskView& mask, int item, int head, int query, int key) {
  const float value = load_element(mask.data, mask.type,
                                   item * mask.item_stride + head * mask.head_stride +
                                       query * mask.query_stride + key * mask.key_stride);
  return value <= mask.lowest ? -INFINITY : value;
}

/// Of the mask's tile that holds a pair.
SPRAT_DEVICE TileKind tile_kind(const DenseAttentionCall& call, int item, int head, int query,
                                int key) {
  const MaskView& mask = call.mask;
  if (mask.data == nullptr) return TileKind::clear;
  const int64_t plane = int64_t{lesser(item, mask.distinct_items - 1)} * mask.distinct_heads +
                        lesser(head, mask.distinct_heads - 1);
  const int64_t band = plane * mask_tiles_for(call.queries) + query / mask_tile;
  return mask.kinds[band * mask_tiles_for(call.keys) + key / mask_tile];
}

/// Counted in elements.
SPRAT_DEVICE int64_t row_offset(const HeadsView& view, int item, int row, int head) {
  return item * view.item_stride + row * view.row_stride + head * view.head_stride;
}

/// Which row of the results, or element of the log-sum-exp, belongs to a query.
SPRAT_DEVICE int64_t result_row(const DenseAttentionCall& call, int item, int query, int head) {
  return (int64_t{item} * call.queries + query) * call.heads + head;
}

}  // namespace sprat::gpu
