// The tiles of 64 by 64 pairs that a block of dense attention visits.
#pragma once

#include "sprat/backends/gpu/kernels/attention_pairs.h"

namespace sprat::gpu {

/// 64 rows of one head, from `first` on.
struct HeadTile {
  int item;
  int head;
  int first;
};

constexpr int64_t head_tile_count(const DenseAttentionCall& call, int heads, int rows) {
  return int64_t{call.items} * heads * mask_tiles_for(rows);
}

/// The last come first, since they see the most keys if attention is causal.
SPRAT_DEVICE HeadTile query_tile(const DenseAttentionCall& call, int index) {
  const int tiles = mask_tiles_for(call.queries);
  const int head = index / tiles;
  return {head / call.heads, head % call.heads, (tiles - 1 - index % tiles) * mask_tile};
}

SPRAT_DEVICE HeadTile key_tile(const DenseAttentionCall& call, int index) {
  const int tiles = mask_tiles_for(call.keys);
  const int head = index / tiles;
  return {head / call.key_heads, head % call.key_heads, index % tiles * mask_tile};
}

/// Two tiles, between which not every pair is hidden.
struct Meeting {
  HeadTile queries;
  HeadTile keys;
  TileKind kind;
};

/// Through the keys that a tile of queries sees.
class KeyWalk {
 public:
  SPRAT_DEVICE KeyWalk(const DenseAttentionCall& call, const HeadTile& queries) : call_(call) {
    const RowRange seen = keys_of_tile(call, queries.first);
    const int head = key_head_of(call, queries.head);
    now_ = {queries, {queries.item, head, (seen.first / mask_tile - 1) * mask_tile}};
    end_ = head < 0 ? 0 : seen.end;
  }

  /// Moves to the first meeting or the next. Once it has returned false, it must not be called.
  SPRAT_DEVICE bool advance() {
    while ((now_.keys.first += mask_tile) < end_) {
      now_.kind = tile_kind(call_, now_.queries.item, now_.queries.head, now_.queries.first,
                            now_.keys.first);
      if (now_.kind != TileKind::hidden) return true;
    }
    return false;
  }

  SPRAT_DEVICE const Meeting& now() const { return now_; }

 private:
  const DenseAttentionCall& call_;
  Meeting now_;
  int end_;
};

/// Likewise through the queries that see a tile of keys, in every head that shares it.
class QueryWalk {
 public:
  SPRAT_DEVICE QueryWalk(const DenseAttentionCall& call, const HeadTile& keys)
      : call_(call), seeing_(queries_of_tile(call, keys.first)) {
    now_ = {{keys.item, -1, seeing_.end}, keys};
  }

  SPRAT_DEVICE bool advance() {
    HeadTile& queries = now_.queries;
    do {
      queries.first += mask_tile;
      while (queries.first >= seeing_.end) {
        if (++queries.head == call_.heads) return false;
        if (key_head_of(call_, queries.head) != now_.keys.head) continue;
        queries.first = seeing_.first / mask_tile * mask_tile;
      }
      now_.kind = tile_kind(call_, queries.item, queries.head, queries.first, now_.keys.first);
    } while (now_.kind == TileKind::hidden);
    return true;
  }

  SPRAT_DEVICE const Meeting& now() const { return now_; }

 private:
  const DenseAttentionCall& call_;
  RowRange seeing_;
  Meeting now_;
};

}  // namespace sprat::gpu
