// Each block of queries walks the keys with a running softmax (arXiv:2307.08691).
#include <algorithm>
#include <cmath>

#include "sprat/backends/cpu/attention_tiles.h"
#include "sprat/base/thread_pool.h"

namespace sprat::cpu {
namespace {

void attend_block(const FloatKernels& kernels, const AttentionTiles& tiles,
                  const ops::FlashAttention& op, const Tensor& q, const HeadQueries& queries,
                  Outputs out) {
  const auto& [item, head, block] = queries;
  const int64_t size = q.shape()[3];
  const int64_t value_size = out[0].shape()[3];
  const Scratch<float> scratch((size + value_size + 2) * score_tile);
  float* scaled = scratch.get();
  tiles.load_columns(q, queries, scaled);
  kernels.scaled_sum(scaled, nullptr, op.scoring.scale, size * score_tile, scaled);

  float* state = scaled + size * score_tile;
  const RunningSoftmax softmax = {state, state + score_tile, state + 2 * score_tile, value_size};
  std::fill_n(softmax.largest, score_tile, -INFINITY);
  std::fill_n(softmax.total, (1 + value_size) * score_tile, 0.0F);
  const auto add_tile = [&](int64_t, const KeyTile& tile) {
    kernels.weigh_scores(tile.scores, tile.count, queries.block.count, softmax);
    tiles.multiply(transposed(tile.values), value_size, tile.count, tile.scores, softmax.sums,
                   queries.block, true, tile.hidden_in(Triangular::b));
  };
  tiles.for_each_tile(queries, scaled, block.sequence.first, block.sequence.key_end, add_tile);

  const int64_t heads = q.shape()[2];
  float* log_sum_exp = out[1].data<float>() + (item * q.shape()[1] + block.first) * heads + head;
  for (int64_t i = 0; i < block.count; ++i) {
    float& total = softmax.total[i];
    log_sum_exp[i * heads] = softmax.largest[i] + std::log(total);
    total = total == 0 ? 0 : 1 / total;
  }
  for (float* row = softmax.sums; row < softmax.sums + value_size * score_tile; row += score_tile) {
    kernels.activate(Activation::none, row, softmax.total, block.columns(), row);
  }
  kernels.copy_matrix(float_columns(softmax.sums, score_tile),
                      AttentionTiles::head_rows(out[0], item, head, block.first), block.count,
                      value_size);
}

}  // namespace

Algorithm tiled_flash_attention(const InstructionSet& set) {
  using Op = ops::FlashAttention;
  const auto run = [&kernels = *set.floats](const Op& op, Inputs in, Outputs out) {
    const AttentionTiles tiles(kernels, op, in);
    const Tensor& q = in[Op::q].tensor();
    const int64_t heads = q.shape()[2];
    const int64_t blocks = std::ssize(tiles.blocks());
    parallel_for(q.shape()[0] * heads * blocks, [&](int64_t task) {
      attend_block(kernels, tiles, op, q,
                   {task / blocks / heads, task / blocks % heads, tiles.blocks()[task % blocks]},
                   out);
    });
  };
  return make_algorithm<Op>("tiled", numerics_of(set), run);
}

}  // namespace sprat::cpu
