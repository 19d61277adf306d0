// The walk of flash attention (arXiv:2307.08691) on the matrix units, whatever holds the keys. Each
// warp keeps 16 queries and their weighted sums in registers, and the block shares each 64 keys.
#pragma once

#include "sprat/backends/gpu/prelude/tiles.h"

namespace sprat::gpu {

inline constexpr int attention_warps = 8;
inline constexpr int attention_threads = attention_warps * warp_lanes;
inline constexpr int attention_rows = attention_warps * fragment_size;
/// To fill a tile, a thread copies one chunk of every so many rows.
inline constexpr int copied_rows = attention_threads / tile_chunks;

/// A head is `KeyTiles` tiles wide. Of a wide one's values a block takes only a part, for lack of
/// registers.
template <class T, int KeyTiles>
struct TileSoftmax {
  static constexpr int value_tiles = KeyTiles == 1 ? 1 : 2;
  static constexpr int value_columns = value_tiles * tile_size;
  static constexpr int query_steps = KeyTiles * tile_steps;

  struct Slot {
    Tile keys[KeyTiles];
    Tile values[value_tiles];
  };
  struct Shared {
    Slot slots[2];
  };

  Fragment queries[query_steps];
  Sums sums[value_tiles] = {};
  /// For the lane's two rows. The totals are of its own columns, until total_of() adds them.
  float largest[2] = {lowest, lowest};
  float totals[2] = {};

  /// Which of the block's rows the lane's upper or lower one is.
  SPRAT_DEVICE static int block_row(int row) {
    return warp_index() * fragment_size + lane_row() + 8 * row;
  }

  /// `pair(row, column)` gives two elements of the lane's upper or lower query.
  template <class Pair>
  SPRAT_DEVICE void load_queries(Pair pair) {
    SPRAT_UNROLL
    for (int i = 0; i < 4 * query_steps; ++i) {
      queries[i / 4].pairs[i / 2 % 2][i % 2] = pair(i % 2, i / 2 * 8 + lane_column());
    }
  }

  /// Visits the tiles from `tile` up to `end`. The whole block must call it, with the same tiles.
  ///
  ///   source.after(tile)           the next tile that matters
  ///   source.copy(tile, slot)      starts its copies; values that are not seen must be finite
  ///   source.concerns_crew(tile)   whether any row of these four warps sees it
  ///   source.score(tile, sums)     turns products into scores to base 2, or -infinity
  template <Depth KeyDepth, class Source>
  SPRAT_DEVICE void walk(const Source& source, int tile, int end, Shared& shared) {
    if (tile >= end) return;
    source.copy(tile, shared.slots[0]);
    SPRAT_KEEP_LOOP
    for (int slot = 0; tile < end; slot ^= 1) {
      const int next = source.after(tile);
      commit_copies();
      await_copies<0>();
      publish_tiles();
      barrier();
      if (next < end) source.copy(next, shared.slots[slot ^ 1]);
      if (source.concerns_crew(tile)) {
        Sums scores = products<KeyDepth>(shared.slots[slot]);
        source.score(tile, scores);
        weigh(scores);
        add_values(scores, shared.slots[slot]);
      }
      tile = next;
    }
    barrier();  // another walk would fill the first slot at once
  }

  SPRAT_DEVICE float total_of(int row) const { return warp_sum<1, 4>(totals[row]); }

  /// Calls `visit(column, one, other)` for each of the lane's pairs of sums in a row.
  template <class Visit>
  SPRAT_DEVICE void for_each_pair(int row, Visit visit) const {
    SPRAT_UNROLL
    for (int run = 0; run < value_tiles * tile_chunks; ++run) {
      const float(&pair)[2] = sums[run / tile_chunks].values[run % tile_chunks][row];
      visit(run * 8 + lane_column(), pair[0], pair[1]);
    }
  }

 private:
  // Finite, so that a row that has seen nothing never takes infinity from infinity.
  static constexpr float lowest = -3e38F;

  template <Depth KeyDepth>
  SPRAT_DEVICE Sums products(const Slot& slot) const {
    Sums scores = {};
    settle(scores);
    begin_multiplies();
    SPRAT_UNROLL
    for (int step = 0; step < query_steps; ++step) {
      multiply<T, KeyDepth>(scores, queries[step], slot.keys[step / tile_steps], step % tile_steps);
    }
    commit_multiplies();
    await_multiplies<0>();
    settle(scores);
    return scores;
  }

  // Turns scores into weights, and makes all that came before relative to the same largest score.
  SPRAT_DEVICE void weigh(Sums& scores) {
    SPRAT_UNROLL
    for (int row = 0; row < 2; ++row) {
      float raised = largest[row];
      SPRAT_UNROLL
      for (auto& run : scores.values) raised = fmaxf(raised, fmaxf(run[row][0], run[row][1]));
      raised = warp_max<1, 4>(raised);
      const float fade = power_of_two(largest[row] - raised);
      largest[row] = raised;
      totals[row] *= fade;
      SPRAT_UNROLL
      for (int i = 0; i < 2 * tile_chunks; ++i) {
        float& score = scores.values[i / 2][row][i % 2];
        totals[row] += score = power_of_two(score - raised);
        SPRAT_UNROLL
        for (Sums& part : sums) part.values[i / 2][row][i % 2] *= fade;
      }
    }
  }

  SPRAT_DEVICE void add_values(const Sums& weights, const Slot& slot) {
    Fragment fragments[tile_steps];
    SPRAT_UNROLL
    for (int step = 0; step < tile_steps; ++step) fragments[step] = fragment_of<T>(weights, step);
    SPRAT_UNROLL
    for (Sums& part : sums) settle(part);
    begin_multiplies();
    SPRAT_UNROLL
    for (int i = 0; i < tile_steps * value_tiles; ++i) {
      multiply<T, Depth::down_columns>(sums[i % value_tiles], fragments[i / value_tiles],
                                       slot.values[i % value_tiles], i / value_tiles);
    }
    commit_multiplies();
    await_multiplies<0>();
    SPRAT_UNROLL
    for (Sums& part : sums) settle(part);
  }
};

/// Takes a block's number apart, the fastest index first.
struct Digits {
  int rest;

  SPRAT_DEVICE int next(int base) {
    const int digit = rest % base;
    rest /= base;
    return digit;
  }
};

/// Calls `visit(row, key, score)` for each of a lane's scores, where `key` is within the tile.
template <class Visit>
SPRAT_DEVICE void for_each_score(Sums& scores, Visit visit) {
  SPRAT_UNROLL
  for (int i = 0; i < 4 * tile_chunks; ++i) {
    visit(i / 2 % 2, i / 4 * 8 + lane_column() + i % 2, scores.values[i / 4][i / 2 % 2][i % 2]);
  }
}

/// On the host: calls `visit` with the TileSoftmax for heads of a size.
template <class T, class Visit>
auto with_softmax(int size, Visit visit) {
  if (size <= tile_size) return visit(TileSoftmax<T, 1>());
  if (size <= 2 * tile_size) return visit(TileSoftmax<T, 2>());
  return visit(TileSoftmax<T, 4>());
}

}  // namespace sprat::gpu
