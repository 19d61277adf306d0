// A task owns the gradients that it sums, so there are no atomics. With enough key heads, a task
// owns one and makes all three gradients in five products. Otherwise queries and keys get tasks of
// their own, at seven products. Every sum has the same order either way, and so the same bits.
#include <algorithm>
#include <utility>

#include "sprat/backends/cpu/attention_tiles.h"
#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"

namespace sprat::cpu {
namespace {

class TiledGradients {
 public:
  using Op = ops::FlashAttentionBackward;

  TiledGradients(const FloatKernels& kernels, const Op& op, Inputs in, Outputs out)
      : kernels_(kernels),
        op_(op),
        in_(in),
        out_(out),
        tiles_(kernels, op, in),
        size_(in[Op::q].shape()[3]),
        value_size_(in[Op::v].shape()[3]),
        stride_(round_up(std::max(size_, value_size_), 16)) {}

  void run() const {
    const int64_t items = in_[Op::q].shape()[0];
    const int64_t heads = in_[Op::q].shape()[2];
    const int64_t key_heads = in_[Op::k].shape()[2];
    const int64_t owners = items * key_heads * std::ssize(Op::sequences(in_));
    const bool together = 5 * round_up(owners, thread_count()) <= 7 * owners;

    const std::vector<KeyRange> ranges = key_ranges(together ? INT64_MAX / 2 : 4 * score_tile);
    const int64_t count = std::ssize(ranges);
    parallel_for(items * key_heads * count, [&](int64_t task) {
      sum_keys(task / count / key_heads, task / count % key_heads, ranges[task % count], together);
    });
    const int64_t blocks = together ? 0 : std::ssize(tiles_.blocks());
    parallel_for(items * heads * blocks, [&](int64_t task) {
      const QueryBlock& block = tiles_.blocks()[task % blocks];
      visit({task / blocks / heads, task / blocks % heads, block},
            {block.sequence.first, block.sequence.key_end}, nullptr, true);
    });
  }

 private:
  struct KeyRange {
    int64_t first;
    int64_t end;
    std::span<const QueryBlock> blocks;  // those of its sequence
  };

  std::vector<KeyRange> key_ranges(int64_t most) const {
    std::vector<KeyRange> ranges;
    for (const auto& [start, query_end, key_end] : Op::sequences(in_)) {
      const auto block_at = [&](int64_t query) {
        return std::ranges::lower_bound(tiles_.blocks(), query, {}, &QueryBlock::first);
      };
      for (int64_t first = start; first == start || first < key_end; first += most) {
        ranges.push_back(
            {first, std::min(first + most, key_end), {block_at(start), block_at(query_end)}});
      }
    }
    return ranges;
  }

  void sum_keys(int64_t item, int64_t key_head, const KeyRange& range, bool with_queries) const {
    const int64_t keys = range.end - range.first;
    const Scratch<float> sums(2 * keys * stride_);  // for k, and then for v
    std::fill_n(sums.get(), 2 * keys * stride_, 0.0F);
    for (int64_t head = 0; head < in_[Op::q].shape()[2]; ++head) {
      if (tiles_.key_head(head) != key_head) continue;
      for (const QueryBlock& block : range.blocks) {
        visit({item, head, block}, range, sums.get(), with_queries);
      }
    }
    for (const Op::Input input : {Op::k, Op::v}) {
      kernels_.copy_matrix(float_rows(sums.get() + (input == Op::v ? keys * stride_ : 0), stride_),
                           AttentionTiles::head_rows(out_[input], item, key_head, range.first),
                           keys, out_[input].shape()[3]);
    }
  }

  // One block of queries, in the layouts that the products take. Each part has room for `stride_`
  // rows of a tile.
  struct Loaded {
    float* scaled;
    float* upstream;
    float* scaled_rows;
    float* upstream_rows;
    float* query_sums;
    float* log_sum_exp;
    float* means;
    float* score_gradients;
  };

  Loaded load(const HeadQueries& queries, float* scratch) const {
    const auto take = [&](int64_t rows) {
      return std::exchange(scratch, scratch + rows * score_tile);
    };
    const Loaded loaded = {take(stride_), take(stride_), take(stride_), take(stride_),
                           take(stride_), take(1),       take(1),       take(score_tile)};
    tiles_.load_columns(in_[Op::q].tensor(), queries, loaded.scaled);
    kernels_.scaled_sum(loaded.scaled, nullptr, op_.scoring.scale, size_ * score_tile,
                        loaded.scaled);
    tiles_.load_columns(in_[Op::result_gradient].tensor(), queries, loaded.upstream);
    tiles_.load_columns(in_[Op::log_sum_exp].tensor(), queries, loaded.log_sum_exp);

    // The mean of the weights' gradients is that of the result, dotted with the result.
    float* terms = loaded.query_sums;
    tiles_.load_columns(in_[Op::result].tensor(), queries, terms);
    kernels_.activate(Activation::none, terms, loaded.upstream, value_size_ * score_tile, terms);
    std::fill_n(loaded.means, score_tile, 0.0F);
    for (int64_t i = 0; i < value_size_; ++i) {
      kernels_.add_weighted(terms + i * score_tile, 1, score_tile, loaded.means);
    }

    std::fill(loaded.scaled_rows, loaded.log_sum_exp, 0.0F);
    kernels_.copy_matrix(float_columns(loaded.scaled, score_tile),
                         float_rows(loaded.scaled_rows, stride_), score_tile, size_);
    kernels_.copy_matrix(float_columns(loaded.upstream, score_tile),
                         float_rows(loaded.upstream_rows, stride_), score_tile, value_size_);
    return loaded;
  }

  // Adds to `key_sums` unless that is null, and writes the gradient of the queries if asked.
  void visit(const HeadQueries& queries, const KeyRange& range, float* key_sums,
             bool with_queries) const {
    const QueryBlock& block = queries.block;
    const Scratch<float> scratch((5 * stride_ + 2 + score_tile) * score_tile);
    const Loaded loaded = load(queries, scratch.get());
    float* gradients = loaded.score_gradients;

    const auto add_tile = [&](int64_t first, const KeyTile& tile) {
      tiles_.multiply(tile.values, tile.count, value_size_, loaded.upstream, gradients, block,
                      false, tile.hidden_in(Triangular::c));
      kernels_.differentiate_scores(tile.scores, gradients, tile.count, block.count,
                                    loaded.log_sum_exp, loaded.means);
      if (const float cap = op_.scoring.cap; cap != 0) {  // its slope is 1 - (capped / cap)²
        const int64_t count = tile.count * score_tile;
        kernels_.activate(Activation::none, tile.capped, tile.capped, count, tile.capped);
        kernels_.activate(Activation::none, tile.capped, gradients, count, tile.capped);
        kernels_.add_weighted(tile.capped, -1 / (cap * cap), count, gradients);
      }
      if (with_queries) {
        tiles_.multiply(transposed(tile.keys), size_, tile.count, gradients, loaded.query_sums,
                        block, true, tile.hidden_in(Triangular::b));
      }
      if (key_sums == nullptr) return;
      const auto add_rows = [&](const float* factors, const float* rows, int64_t size, int64_t at) {
        kernels_.multiply_matrices({factors, score_tile, 1, rows, stride_, key_sums + at * stride_,
                                    stride_, tile.count, round_up(size, 16), block.count, true,
                                    tile.hidden_in(Triangular::a)});
      };
      add_rows(gradients, loaded.scaled_rows, size_, first - range.first);
      add_rows(tile.scores, loaded.upstream_rows, value_size_, first + range.end - 2 * range.first);
    };
    tiles_.for_each_tile(queries, loaded.scaled, range.first, range.end, add_tile);

    if (!with_queries) return;
    kernels_.scaled_sum(loaded.query_sums, nullptr, op_.scoring.scale, size_ * score_tile,
                        loaded.query_sums);
    kernels_.copy_matrix(
        float_columns(loaded.query_sums, score_tile),
        AttentionTiles::head_rows(out_[Op::q], queries.item, queries.head, block.first),
        block.count, size_);
  }

  const FloatKernels& kernels_;
  const Op& op_;
  Inputs in_;
  Outputs out_;
  AttentionTiles tiles_;
  int64_t size_;
  int64_t value_size_;
  int64_t stride_;
};

}  // namespace

Algorithm tiled_flash_attention_backward(const InstructionSet& set) {
  using Op = ops::FlashAttentionBackward;
  const auto run = [&kernels = *set.floats](const Op& op, Inputs in, Outputs out) {
    TiledGradients(kernels, op, in, out).run();
  };
  return make_algorithm<Op>("tiled", numerics_of(set), run);
}

}  // namespace sprat::cpu
