// Paged attention on the matrix units. A block's rows are all the query heads that share a key
// head, for a few neighbouring tokens. In decoding that is one token and most rows idle, which
// costs nothing while the memory sets the pace.
#include "sprat/backends/gpu/kernels/cached_head.h"
#include "sprat/backends/gpu/kernels/octets.h"
#include "sprat/backends/gpu/kernels/tile_attention.h"
#include "sprat/backends/gpu/kernels/tile_softmax.h"

namespace sprat::gpu {
namespace {

constexpr int tile_pages = tile_size / page_positions;
static_assert(copied_rows == page_positions);

constexpr int sharing_heads(const PagedCall& call) { return call.query_heads / call.cache.heads; }

constexpr int block_tokens(const PagedCall& call) {
  return call.tokens <= call.table_rows ? 1 : attention_rows / sharing_heads(call);
}

template <class Softmax>
constexpr int value_parts(const PagedCall& call) {
  return static_cast<int>(blocks_for(call.cache.value_size, Softmax::value_columns));
}

template <class Softmax>
constexpr int64_t unsplit_blocks(const PagedCall& call) {
  return blocks_for(call.tokens, block_tokens(call)) * call.cache.heads *
         value_parts<Softmax>(call);
}

/// The keys and values that one run of a block's tokens sees.
template <class Stored, class Softmax>
struct PagedSource {
  const PagedCall& call;
  SeenPositions seen;
  int key_head;
  int first_column;
  /// Of the lane's two rows; -1 for one that is not in the run.
  int positions[2];
  bool has_rows;

  SPRAT_DEVICE int after(int tile) const { return tile + 1; }
  SPRAT_DEVICE bool concerns_crew(int) const { return has_rows; }

  // Eight positions of one element of the keys, or eight elements of one value.
  SPRAT_DEVICE void copy_chunk(Chunk& target, int page, bool of_value, int position, int i,
                               bool valid) const {
    valid = valid && page >= 0 && i < call.cache.head_size;
    const CachedHead<Stored> head(call.cache, page, key_head);
    const Stored* source = of_value ? &head.value(position, i) : &head.key(position, i);
    if constexpr (is_half<Stored>) {
      start_copy(target, source, valid);
    } else {
      float values[octet_size] = {};
      if (valid) {
        const uint64_t levels = *reinterpret_cast<const uint64_t*>(source);
        const Half* scales = &head.scale(of_value, position, i);
        const Octet<Half> each =
            of_value ? Octet<Half>{} : *reinterpret_cast<const Octet<Half>*>(scales);
        SPRAT_UNROLL
        for (int j = 0; j < octet_size; ++j) {
          values[j] = (of_value ? to_float(*scales) : each[j]) *
                      static_cast<float>(static_cast<int8_t>(levels >> 8 * j));
        }
      }
      target = Octet<Half>::rounding(values).chunks[0];
    }
  }

  template <class Slot>
  SPRAT_DEVICE void copy(int tile, Slot& slot) const {
    const int pages[tile_pages] = {seen.page(call, tile * tile_pages),
                                   seen.page(call, tile * tile_pages + 1)};
    const int chunk = thread_index() % tile_chunks;
    const int line = thread_index() / tile_chunks;
    SPRAT_UNROLL
    for (int i = 0; i < tile_pages * static_cast<int>(sizeof slot.keys / sizeof(Tile)); ++i) {
      copy_chunk(slot.keys[i / 2].at(i % 2 * copied_rows + line, chunk),
                 chunk < 4 ? pages[0] : pages[1], false, chunk % 4 * octet_size,
                 i * copied_rows + line, true);
    }
    SPRAT_UNROLL
    for (int i = 0; i < tile_pages * static_cast<int>(sizeof slot.values / sizeof(Tile)); ++i) {
      const int row = i % 2 * copied_rows + line;
      copy_chunk(slot.values[i / 2].at(row, chunk), pages[i % 2], true, line,
                 first_column + i / 2 * tile_size + chunk * octet_size,
                 seen.holds(tile * tile_size + row));
    }
  }

  SPRAT_DEVICE void lower_by_distance(int start, Sums& scores) const {
    const int sharing = sharing_heads(call);
    const float* of_group = call.slopes + key_head * sharing;
    const float slopes[2] = {log2_e * of_group[Softmax::block_row(0) % sharing],
                             log2_e * of_group[Softmax::block_row(1) % sharing]};
    for_each_score(scores, [&](int row, int key, float& score) {
      score -= slopes[row] * static_cast<float>(positions[row] - start - key);
    });
  }

  SPRAT_DEVICE void score(int tile, Sums& scores) const {
    if (call.cap != 0) {
      // tanhf() would take more registers than there are.
      const float inner = 2 * log2_e * call.scale / call.cap;
      const float outer = log2_e * call.cap;
      for_each_score(scores, [&](int, int, float& score) {
        score = outer - 2 * outer * reciprocal(1 + power_of_two(inner * score));
      });
    } else {
      for_each_score(scores, [&](int, int, float& score) { score *= log2_e * call.scale; });
    }
    const int start = tile * tile_size;
    if (call.slopes != nullptr) lower_by_distance(start, scores);
    const int firsts[2] = {SeenPositions::first_seen(call, positions[0]) - start,
                           SeenPositions::first_seen(call, positions[1]) - start};
    if (greater(firsts[0], firsts[1]) <= 0 &&
        lesser(positions[0], positions[1]) >= start + tile_size - 1)
      return;
    for_each_score(scores, [&](int row, int key, float& score) {
      if (key < firsts[row] || key > positions[row] - start) score = -INFINITY;
    });
  }
};

template <class Stored, class Softmax>
struct PagedTilesKernel : KernelDefaults {
  static constexpr int threads = attention_threads;
  using Shared = typename Softmax::Shared;

  // Where the tokens that follow `first` in its sequence end.
  SPRAT_DEVICE static int run_end(const PagedCall& call, int first, int end) {
    for (int token = first + 1 + lane_index(); token < end; token += warp_lanes) {
      if (call.sequences[token] != call.sequences[first] ||
          call.positions[token] != int64_t{call.positions[first]} + token - first) {
        end = token;
      }
    }
    return warp_reduce(end, [](int a, int b) { return lesser(a, b); });
  }

  SPRAT_DEVICE static void run(const PagedCall& call, Shared& shared) {
    // The latest tokens have the most to read, so they start first.
    Digits digits = {block_count() - 1 - block_index()};
    const int split = digits.next(call.splits);
    const int first_column = digits.next(value_parts<Softmax>(call)) * Softmax::value_columns;
    const int key_head = digits.next(call.cache.heads);
    const int first_token = digits.rest * block_tokens(call);
    const int end_token = lesser(call.tokens, first_token + block_tokens(call));
    const int sharing = sharing_heads(call);
    const int size = call.cache.head_size;
    const auto token_of = [&](int row) { return first_token + Softmax::block_row(row) / sharing; };
    const auto query_of = [&](int row) {
      return int64_t{token_of(row)} * call.query_heads + key_head * sharing +
             Softmax::block_row(row) % sharing;
    };

    Softmax softmax;
    const float* queries[2] = {call.queries + query_of(0) * size,
                               call.queries + query_of(1) * size};
    const int sizes[2] = {token_of(0) < end_token ? size : 0, token_of(1) < end_token ? size : 0};
    softmax.load_queries([&](int row, int column) {
      const auto element = [&](int i) { return i < sizes[row] ? queries[row][i] : 0; };
      return halves_of(element(column), element(column + 1));
    });

    const int crew_row = uniform_warp_index() / crew_warps * crew_warps * fragment_size;
    for (int first = first_token, end = 0; first < end_token; first = end) {
      const int position = call.positions[first];
      const int sequence = call.sequences[first];
      end = run_end(call, first, end_token);
      const auto position_of = [&](int row) {
        return token_of(row) >= first && token_of(row) < end ? position + token_of(row) - first
                                                             : -1;
      };
      const PagedSource<Stored, Softmax> source = {
          call,
          SeenPositions::of(call, sequence, position, end - first),
          key_head,
          first_column,
          {position_of(0), position_of(1)},
          crew_row < (end - first_token) * sharing};
      softmax.template walk<Depth::down_columns>(
          source, source.seen.template split_start<tile_size>(call, split),
          source.seen.template split_start<tile_size>(call, split + 1), shared);
    }

    SPRAT_UNROLL
    for (int row = 0; row < 2; ++row) {
      const float total = softmax.total_of(row);
      if (token_of(row) >= end_token) continue;
      const SplitResult result =
          SplitResult::at(call, query_of(row), split, softmax.largest[row], total);
      softmax.for_each_pair(row, [&](int column, float one, float other) {
        column += first_column;
        if (column < size) result.values[column] = one * result.factor;
        if (column + 1 < size) result.values[column + 1] = other * result.factor;
      });
    }
  }
};

}  // namespace

bool fits_tiles(const Card& card, const PagedCall& call) {
  const PagedCache& cache = call.cache;
  const int shared_bytes = tile_attention_bytes(cache.head_size);
  return cache.type != Element::f32 && !cache.latent && shared_bytes != 0 &&
         sharing_heads(call) <= attention_rows && shared_bytes <= card.shared_bytes;
}

int splits_for_tiles(const Card& card, const PagedCall& call) {
  const int64_t blocks = with_softmax<Half>(call.cache.head_size, [&]<class Softmax>(Softmax) {
    return greater<int64_t>(1, unsplit_blocks<Softmax>(call));
  });
  const int most = lesser(warp_lanes, call.table_width / tile_pages);
  return greater(1, lesser(static_cast<int>(card.multiprocessors / blocks), most));
}

void attend_by_tiles(const Queue& queue, const PagedCall& call) {
  with_softmax<Half>(call.cache.head_size, [&]<class Softmax>(Softmax) {
    const int64_t blocks = unsplit_blocks<Softmax>(call) * call.splits;
    if (call.cache.type == Element::f16)
      return launch<PagedTilesKernel<Half, Softmax>>(queue, blocks, call);
    launch<PagedTilesKernel<int8_t, Softmax>>(queue, blocks, call);
  });
}

}  // namespace sprat::gpu
