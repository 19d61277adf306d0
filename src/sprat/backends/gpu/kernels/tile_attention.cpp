// Dense attention on the matrix units. Each crew of a block has one tile of a head's queries.
#include "sprat/backends/gpu/kernels/tile_attention.h"

#include "sprat/backends/gpu/kernels/attention_pairs.h"
#include "sprat/backends/gpu/kernels/tile_softmax.h"

namespace sprat::gpu {
namespace {

static_assert(mask_tile == tile_size);

template <class T>
struct DenseSource {
  const AttentionForwardCall& call;
  int item;
  int head;
  int block_query;
  int crew_query;
  /// The keys that the block, the crew and the lane's two rows see.
  RowRange block_keys;
  RowRange crew_keys;
  RowRange row_keys[2];
  /// The thread's chunk of key 0, and of value 0.
  const T* keys;
  const T* values;
  int value_columns;

  SPRAT_DEVICE TileKind kind(int query, int tile) const {
    return query < call.queries ? tile_kind(call, item, head, query, tile * tile_size)
                                : TileKind::hidden;
  }

  SPRAT_DEVICE int after(int tile) const {
    for (++tile; call.mask.data != nullptr && tile * tile_size < block_keys.end; ++tile) {
      if (kind(block_query, tile) != TileKind::hidden ||
          kind(block_query + tile_size, tile) != TileKind::hidden)
        break;
    }
    return tile;
  }

  SPRAT_DEVICE bool concerns_crew(int tile) const {
    return tile * tile_size < crew_keys.end && (tile + 1) * tile_size > crew_keys.first &&
           kind(crew_query, tile) != TileKind::hidden;
  }

  template <int Count>
  SPRAT_DEVICE void copy_rows(Tile (&tiles)[Count], const T* source, int64_t stride, int columns,
                              int tile) const {
    const int chunk = thread_index() % tile_chunks;
    SPRAT_UNROLL
    for (int first = 0; first < tile_size; first += copied_rows) {
      const int row = first + thread_index() / tile_chunks;
      const int key = tile * tile_size + row;
      const T* start = source + key * stride;
      SPRAT_UNROLL
      for (int i = 0; i < Count; ++i) {
        start_copy(tiles[i].at(row, chunk), start + i * tile_size,
                   block_keys.holds(key) && i * tile_size + chunk * octet_size < columns);
      }
    }
  }

  template <class Slot>
  SPRAT_DEVICE void copy(int tile, Slot& slot) const {
    copy_rows(slot.keys, keys, call.k.row_stride, call.size, tile);
    copy_rows(slot.values, values, call.v.row_stride, value_columns, tile);
  }

  SPRAT_DEVICE void score(int tile, Sums& scores) const {
    const int start = tile * tile_size;
    for_each_score(scores, [&](int, int, float& score) { score *= log2_e * call.scale; });
    if (call.mask.data != nullptr && kind(crew_query, tile) == TileKind::mixed)
      add_mask(start, scores);
    if (greater(row_keys[0].first, row_keys[1].first) <= start &&
        lesser(row_keys[0].end, row_keys[1].end) >= start + tile_size) {
      return;
    }
    for_each_score(scores, [&](int row, int key, float& score) {
      if (!row_keys[row].holds(start + key)) score = -INFINITY;
    });
  }

  // A run of columns at a time, or the loads would take every register.
  SPRAT_DEVICE void add_mask(int start, Sums& scores) const {
    SPRAT_KEEP_LOOP
    for (int run = 0; run < tile_chunks; ++run) {
      float addends[2][2];
      SPRAT_UNROLL
      for (int i = 0; i < 4; ++i) {
        const int query =
            crew_query + warp_index() % crew_warps * fragment_size + lane_row() + i / 2 * 8;
        const int key = start + run * 8 + lane_column() + i % 2;
        addends[i / 2][i % 2] =
            row_keys[i / 2].holds(key) ? mask_value(call.mask, item, head, query, key) : 0;
      }
      SPRAT_UNROLL
      for (int i = 0; i < 4 * tile_chunks; ++i) {
        if (i / 4 == run)
          scores.values[i / 4][i / 2 % 2][i % 2] += log2_e * addends[i / 2 % 2][i % 2];
      }
    }
  }
};

template <class T, class Softmax>
struct TileAttentionKernel : KernelDefaults {
  static constexpr int threads = attention_threads;
  using Shared = typename Softmax::Shared;

  static constexpr int value_parts(const AttentionForwardCall& call) {
    return greater(1, (call.value_size + Softmax::value_columns - 1) / Softmax::value_columns);
  }
  static constexpr int bands(const AttentionForwardCall& call) {
    return (call.queries + attention_rows - 1) / attention_rows;
  }

  SPRAT_DEVICE static void run(const AttentionForwardCall& call, Shared& shared) {
    Digits digits = {block_count() - 1 - block_index()};  // the last queries have the most to do
    const int first_column = digits.next(value_parts(call)) * Softmax::value_columns;
    const int block_query = digits.next(bands(call)) * attention_rows;
    const int head = digits.next(call.heads);
    const int item = digits.rest;
    const int key_head = key_head_of(call, head);
    if (key_head < 0) return;
    const auto query_of = [&](int row) { return block_query + Softmax::block_row(row); };
    const auto keys_for = [&](int first, int count) -> RowRange {
      if (first >= call.queries) return {};
      return {keys_of(call, first).first,
              keys_of(call, lesser(first + count, call.queries) - 1).end};
    };

    Softmax softmax;
    softmax.load_queries([&](int row, int column) -> uint32_t {
      if (query_of(row) >= call.queries || column >= call.size) return 0;
      const T* query =
          static_cast<const T*>(call.q.data) + row_offset(call.q, item, query_of(row), head);
      return *reinterpret_cast<const uint32_t*>(query + column);
    });
    const int crew_query = block_query + uniform_warp_index() / crew_warps * tile_size;
    const int own_column = thread_index() % tile_chunks * octet_size;
    const DenseSource<T> source = {
        call,
        item,
        head,
        block_query,
        crew_query,
        keys_for(block_query, attention_rows),
        keys_for(crew_query, tile_size),
        {keys_for(query_of(0), 1), keys_for(query_of(1), 1)},
        static_cast<const T*>(call.k.data) + row_offset(call.k, item, 0, key_head) + own_column,
        static_cast<const T*>(call.v.data) + row_offset(call.v, item, 0, key_head) + own_column +
            first_column,
        call.value_size - first_column};
    softmax.template walk<Depth::along_rows>(source,
                                             source.after(source.block_keys.first / tile_size - 1),
                                             mask_tiles_for(source.block_keys.end), shared);

    SPRAT_UNROLL
    for (int row = 0; row < 2; ++row) {
      const float total = softmax.total_of(row);
      if (query_of(row) >= call.queries) continue;
      const int64_t at = result_row(call, item, query_of(row), head);
      if (first_column == 0 && lane_column() == 0) {
        call.log_sum_exp[at] =
            total == 0 ? -INFINITY : (softmax.largest[row] + log2f(total)) / log2_e;
      }
      const float share = total == 0 ? 0 : reciprocal(total);
      T* result = static_cast<T*>(call.result) + at * call.value_size + first_column;
      softmax.for_each_pair(row, [&](int column, float one, float other) {
        if (column >= source.value_columns) return;
        *reinterpret_cast<uint32_t*>(result + column) = pair_of<T>(one * share, other * share);
      });
    }
  }
};

template <class T>
void attend_on_tiles_of(const Queue& queue, const AttentionForwardCall& call) {
  with_softmax<T>(call.size, [&]<class Softmax>(Softmax) {
    using Kernel = TileAttentionKernel<T, Softmax>;
    launch<Kernel>(
        queue, int64_t{call.items} * call.heads * Kernel::bands(call) * Kernel::value_parts(call),
        call);
  });
}

}  // namespace

int tile_attention_bytes(int size) {
  if (size > widest_tiled_head) return 0;
  return with_softmax<Half>(size, []<class Softmax>(Softmax) {
    return static_cast<int>(sizeof(typename Softmax::Shared));
  });
}

void attend_on_tiles(const Queue& queue, const AttentionForwardCall& call) {
  (call.q.type == Element::f16 ? attend_on_tiles_of<Half> : attend_on_tiles_of<BFloat>)(queue,
                                                                                        call);
}

}  // namespace sprat::gpu
