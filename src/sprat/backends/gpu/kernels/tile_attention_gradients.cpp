// The gradients of dense attention on the matrix units. A block is one crew, which owns a tile of
// queries or of keys and meets each tile of the others. Its own rows are the rows of every product,
// so the two kernels are mirror images.
#include "sprat/backends/gpu/kernels/attention_gradients.h"
#include "sprat/backends/gpu/kernels/attention_walks.h"
#include "sprat/backends/gpu/kernels/tile_softmax.h"

namespace sprat::gpu {
namespace {

static_assert(tile_size == mask_tile);

// A head is `Width` tiles wide.
template <class T, int Width, bool OwnsKeys>
struct TileGradientKernel : KernelDefaults {
  static constexpr int threads = crew_warps * warp_lanes;
  static constexpr int resident_blocks = 2;
  static constexpr int summary_chunks = tile_size * sizeof(QuerySummary) / sizeof(Chunk);
  using Tiles = Tile[Width];
  using Fragments = Fragment[tile_steps];

  // Either queries and their results' gradients, or keys and values.
  struct Side {
    Tiles scoring;
    Tiles carried;
  };
  struct Shared {
    Side own;
    Side others[2];
    alignas(Chunk) QuerySummary summaries[2][tile_size];
  };

  SPRAT_DEVICE static int own_row(int row) {
    return warp_index() * fragment_size + lane_row() + 8 * row;
  }

  SPRAT_DEVICE static void copy_rows(Tiles& tiles, const HeadsView& view, const HeadTile& tile,
                                     int length, int columns) {
    const int row = thread_index() / tile_chunks;
    const int chunk = thread_index() % tile_chunks;
    const T* source = static_cast<const T*>(view.data) + chunk * octet_size +
                      row_offset(view, tile.item, tile.first + row, tile.head);
    SPRAT_UNROLL
    for (int down = 0; down < tile_size; down += threads / tile_chunks) {
      SPRAT_UNROLL
      for (int i = 0; i < Width; ++i) {
        start_copy(
            tiles[i].at(row + down, chunk), source + i * tile_size,
            tile.first + row + down < length && i * tile_size + chunk * octet_size < columns);
      }
      source += threads / tile_chunks * view.row_stride;
    }
  }

  SPRAT_DEVICE static void copy_keys(const AttentionBackwardCall& call, const HeadTile& tile,
                                     Side& side) {
    copy_rows(side.scoring, call.k, tile, call.keys, call.size);
    copy_rows(side.carried, call.v, tile, call.keys, call.value_size);
  }

  SPRAT_DEVICE static void copy_queries(const AttentionBackwardCall& call, const HeadTile& tile,
                                        Side& side, QuerySummary* summaries) {
    copy_rows(side.scoring, call.q, tile, call.queries, call.size);
    copy_rows(side.carried, call.result_gradient, tile, call.queries, call.value_size);
    if (thread_index() >= summary_chunks) return;
    const auto* source = reinterpret_cast<const Chunk*>(
        call.summaries + summaries_offset(call, tile.item, tile.head) + tile.first);
    start_copy(reinterpret_cast<Chunk*>(summaries)[thread_index()], source + thread_index(), true);
  }

  // Of each own row with each other row.
  SPRAT_DEVICE static Sums products(const Tiles& own, const Tiles& others) {
    Fragment fragments[Width * tile_steps];
    SPRAT_UNROLL
    for (int i = 0; i < Width * tile_steps; ++i) {
      fragments[i] = fragment_of(own[i / tile_steps], warp_index() * fragment_size, i % tile_steps);
    }
    Sums sums = {};
    settle(sums);
    begin_multiplies();
    SPRAT_UNROLL
    for (int i = 0; i < Width * tile_steps; ++i) {
      multiply<T, Depth::along_rows>(sums, fragments[i], others[i / tile_steps], i % tile_steps);
    }
    commit_multiplies();
    await_multiplies<0>();
    settle(sums);
    return sums;
  }

  SPRAT_DEVICE static void add_weighted(Sums (&sums)[Width], const Fragments& weights,
                                        const Tiles& others) {
    SPRAT_UNROLL
    for (Sums& part : sums) settle(part);
    begin_multiplies();
    SPRAT_UNROLL
    for (int i = 0; i < Width * tile_steps; ++i) {
      multiply<T, Depth::down_columns>(sums[i % Width], weights[i / Width], others[i % Width],
                                       i / Width);
    }
    commit_multiplies();
    await_multiplies<0>();
    SPRAT_UNROLL
    for (Sums& part : sums) settle(part);
  }

  // `seen` has the other rows that each of the lane's two may see.
  SPRAT_DEVICE static void weigh(const DenseAttentionCall& call, const Meeting& meeting,
                                 const RowRange (&seen)[2], const QuerySummary* summaries,
                                 Sums& scores) {
    for_each_score(scores, [&](int row, int other, float& score) {
      score = call.scale * score - summaries[OwnsKeys ? other : own_row(row)].log_sum_exp;
    });
    const int first = OwnsKeys ? meeting.queries.first : meeting.keys.first;
    if (meeting.kind == TileKind::mixed) {
      for_each_score(scores, [&](int row, int other, float& score) {
        if (!seen[row].holds(first + other)) return;
        score += mask_value(call.mask, meeting.queries.item, meeting.queries.head,
                            meeting.queries.first + (OwnsKeys ? other : own_row(row)),
                            meeting.keys.first + (OwnsKeys ? own_row(row) : other));
      });
    }
    if (greater(seen[0].first, seen[1].first) > first ||
        lesser(seen[0].end, seen[1].end) < first + tile_size) {
      for_each_score(scores, [&](int row, int other, float& score) {
        if (!seen[row].holds(first + other)) score = -INFINITY;
      });
    }
    for_each_score(scores, [](int, int, float& score) { score = power_of_two(log2_e * score); });
  }

  SPRAT_DEVICE static void pack(const Sums& sums, Fragments& fragments) {
    SPRAT_UNROLL
    for (int step = 0; step < tile_steps; ++step) {
      fragments[step] = fragment_of<T>(sums, step);
      settle(fragments[step]);
    }
  }

  // Turns weights into the gradients of their scores. They are kept rounded, for lack of registers.
  SPRAT_DEVICE static void differentiate(Fragments& weights, Sums of_weights,
                                         const QuerySummary* summaries) {
    SPRAT_UNROLL
    for (int i = 0; i < 4 * tile_chunks; ++i) {
      const int run = i / 4;
      const int row = i / 2 % 2;
      const uint32_t pair = weights[run / 2].pairs[run % 2][row];
      const int query = OwnsKeys ? run * 8 + lane_column() + i % 2 : own_row(row);
      float& gradient = of_weights.values[run][row][i % 2];
      gradient = to_float(T{static_cast<uint16_t>(pair >> i % 2 * 16)}) *
                 (gradient - summaries[query].mean);
    }
    pack(of_weights, weights);
  }

  SPRAT_DEVICE static void write(const DenseAttentionCall& call, const HeadTile& own,
                                 const Sums (&sums)[Width], float factor, void* target,
                                 int columns) {
    const int length = OwnsKeys ? call.keys : call.queries;
    const int heads = OwnsKeys ? call.key_heads : call.heads;
    SPRAT_UNROLL
    for (int row = 0; row < 2; ++row) {
      const int at = own.first + own_row(row);
      uint32_t* pairs = static_cast<uint32_t*>(target) +
                        ((int64_t{own.item} * length + at) * heads + own.head) * (columns / 2);
      SPRAT_UNROLL
      for (int run = 0; run < Width * tile_chunks; ++run) {
        const float(&pair)[2] = sums[run / tile_chunks].values[run % tile_chunks][row];
        if (at >= length || run * 8 >= columns) break;
        pairs[run * 4 + lane_column() / 2] = pair_of<T>(factor * pair[0], factor * pair[1]);
      }
    }
  }

  template <class Walk>
  SPRAT_DEVICE static void follow(const AttentionBackwardCall& call, const HeadTile& own, Walk walk,
                                  const RowRange (&seen)[2], Shared& shared) {
    const auto fetch = [&](int slot) {
      if (!walk.advance()) return false;
      if constexpr (OwnsKeys) {
        copy_queries(call, walk.now().queries, shared.others[slot], shared.summaries[slot]);
      } else {
        copy_keys(call, walk.now().keys, shared.others[slot]);
      }
      return true;
    };
    Sums of_scoring[Width] = {};
    Sums of_values[Width] = {};
    bool goes_on = fetch(0);
    SPRAT_KEEP_LOOP
    for (int slot = 0;; slot ^= 1) {
      commit_copies();
      await_copies<0>();
      if (!goes_on) break;
      publish_tiles();
      barrier();
      const Meeting meeting = walk.now();
      goes_on = fetch(slot ^ 1);
      const Side& others = shared.others[slot];
      const QuerySummary* summaries = shared.summaries[OwnsKeys ? slot : 0];
      Sums scores = products(shared.own.scoring, others.scoring);
      weigh(call, meeting, seen, summaries, scores);
      Fragments weights;
      pack(scores, weights);
      if constexpr (OwnsKeys) add_weighted(of_values, weights, others.carried);
      differentiate(weights, products(shared.own.carried, others.carried), summaries);
      add_weighted(of_scoring, weights, others.scoring);
    }
    write(call, own, of_scoring, call.scale, OwnsKeys ? call.k_gradient : call.q_gradient,
          call.size);
    if constexpr (OwnsKeys) write(call, own, of_values, 1, call.v_gradient, call.value_size);
  }

  SPRAT_DEVICE static void run(const AttentionBackwardCall& call, Shared& shared) {
    const HeadTile own = OwnsKeys ? key_tile(call, block_index()) : query_tile(call, block_index());
    const auto seen_by = [&](int row) -> RowRange {
      const int at = own.first + own_row(row);
      if (at >= (OwnsKeys ? call.keys : call.queries)) return {};
      return OwnsKeys ? queries_of(call, at) : keys_of(call, at);
    };
    const RowRange seen[2] = {seen_by(0), seen_by(1)};
    if constexpr (OwnsKeys) {
      copy_keys(call, own, shared.own);
      follow(call, own, QueryWalk(call, own), seen, shared);
    } else {
      copy_queries(call, own, shared.own, shared.summaries[0]);
      follow(call, own, KeyWalk(call, own), seen, shared);
    }
  }
};

template <class T, int Width>
void launch_gradients(const Queue& queue, const AttentionBackwardCall& call) {
  using OfQueries = TileGradientKernel<T, Width, false>;
  using OfKeys = TileGradientKernel<T, Width, true>;
  static_assert(sizeof(typename OfKeys::Shared) == tile_gradients_bytes(Width * tile_size));
  launch<OfQueries>(queue, head_tile_count(call, call.heads, call.queries), call);
  launch<OfKeys>(queue, head_tile_count(call, call.key_heads, call.keys), call);
}

}  // namespace

void attention_gradients_in_tiles(const Queue& queue, const AttentionBackwardCall& call) {
  const auto with_type = [&]<class T>(T) {
    if (greater(call.size, call.value_size) <= tile_size)
      return launch_gradients<T, 1>(queue, call);
    launch_gradients<T, widest_tile_gradients / tile_size>(queue, call);
  };
  if (call.q.type == Element::f16) return with_type(Half());
  with_type(BFloat());
}

}  // namespace sprat::gpu
