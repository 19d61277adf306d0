#include "sprat/backends/cpu/attention_tiles.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"

namespace sprat::cpu {

AttentionTiles::AttentionTiles(const FloatKernels& kernels, const Op& op, Inputs in)
    : kernels_(kernels), op_(op), in_(in), key_heads_(Op::key_heads(in)) {
  for (const Op::Sequence& sequence : Op::sequences(in)) {
    for (int64_t first = sequence.first; first < sequence.query_end; first += score_tile) {
      const int64_t count = std::min<int64_t>(score_tile, sequence.query_end - first);
      blocks_.push_back({first, count, sequence, tiles_});
      tiles_ += ceil_div(sequence.key_end - sequence.first, score_tile);
    }
  }
  if (in[Op::mask].present()) survey_mask();
}

void AttentionTiles::survey_mask() {
  const Shape& q = in_[Op::q].shape();
  mask_ = in_[Op::mask].tensor().expanded({q[0], q[2], q[1], in_[Op::k].shape()[1]});
  if (mask_.shape().count() == 0) return;
  if (mask_.stride(0) != 0) mask_items_ = q[0];
  if (mask_.stride(1) != 0) mask_heads_ = q[2];
  maskings_.resize(mask_items_ * mask_heads_ * tiles_);
  parallel_for(mask_items_ * mask_heads_ * std::ssize(blocks_), [&](int64_t task) {
    const int64_t plane = task / std::ssize(blocks_);
    const QueryBlock& block = blocks_[task % std::ssize(blocks_)];
    Masking* maskings = &maskings_[plane * tiles_ + block.first_tile];
    constexpr int64_t keys = most_surveyed_tiles * score_tile;
    for (int64_t key = block.sequence.first; key < block.sequence.key_end; key += keys) {
      kernels_.survey_mask(mask_tile({plane / mask_heads_, plane % mask_heads_, block}, key),
                           block.count, std::min(keys, block.sequence.key_end - key),
                           lowest_value(mask_.type()),
                           maskings + (key - block.sequence.first) / score_tile);
    }
  });
}

Matrix AttentionTiles::mask_tile(const HeadQueries& queries, int64_t first_key) const {
  return matrix_in(mask_, queries.item * mask_.shape()[1] + queries.head, queries.block.first,
                   first_key);
}

Masking AttentionTiles::masking(const HeadQueries& queries, int64_t first_key) const {
  if (!mask_.defined()) return Masking::none;
  const int64_t plane = queries.item % mask_items_ * mask_heads_ + queries.head % mask_heads_;
  const int64_t tile = (first_key - queries.block.sequence.first) / score_tile;
  return maskings_[plane * tiles_ + queries.block.first_tile + tile];
}

Matrix AttentionTiles::head_rows(const Tensor& tensor, int64_t item, int64_t head, int64_t first) {
  const int64_t offset =
      item * tensor.stride(0) + first * tensor.stride(1) + head * tensor.stride(2);
  return matrix_at(tensor, offset, tensor.stride(1), tensor.stride(3));
}

void AttentionTiles::load_columns(const Tensor& tensor, const HeadQueries& queries,
                                  float* columns) const {
  const auto& [item, head, block] = queries;
  const int64_t size = tensor.shape().rank() == 4 ? tensor.shape()[3] : 1;
  if (block.count < score_tile) std::fill_n(columns, size * score_tile, 0.0F);
  kernels_.copy_matrix(head_rows(tensor, item, head, block.first),
                       float_columns(columns, score_tile), block.count, size);
}

Matrix AttentionTiles::float_keys(Op::Input input, const HeadQueries& queries, int64_t first,
                                  int64_t count, float* scratch) const {
  const int64_t size = in_[input].shape()[3];
  const Matrix stored = head_rows(in_[input].tensor(), queries.item, key_head(queries.head), first);
  if (stored.type == FloatType::f32) return stored;
  kernels_.copy_matrix(stored, float_rows(scratch, size), count, size);
  return float_rows(scratch, size);
}

void AttentionTiles::multiply(const Matrix& a, int64_t rows, int64_t depth, const float* b,
                              float* c, const QueryBlock& block, bool accumulates,
                              Triangular triangular) const {
  kernels_.multiply_matrices({static_cast<const float*>(a.start), a.row_step, a.column_step, b,
                              score_tile, c, score_tile, rows, block.columns(), depth, accumulates,
                              triangular});
}

void AttentionTiles::for_each_tile(const HeadQueries& queries, const float* scaled,
                                   int64_t first_key, int64_t end_key,
                                   FunctionRef<void(int64_t, const KeyTile&)> visit) const {
  const QueryBlock& block = queries.block;
  const int64_t size = in_[Op::k].shape()[3];
  const Scratch<float> scratch((3 * score_tile + size + in_[Op::v].shape()[3]) * score_tile);
  float* scores = scratch.get();
  float* mask = scores + score_tile * score_tile;
  float* capped = mask + score_tile * score_tile;
  float* keys = capped + score_tile * score_tile;
  const ops::Scoring& scoring = op_.scoring;
  if (op_.causal) end_key = std::min(end_key, block.first + block.count);

  for (int64_t first = first_key; first < end_key; first += score_tile) {
    const Masking masked = masking(queries, first);
    if (masked == Masking::hides_all) continue;
    if (first + score_tile <= scoring.first_seen(block.first)) continue;
    const int64_t count = std::min<int64_t>(score_tile, end_key - first);
    const KeyTile tile = {count,
                          float_keys(Op::k, queries, first, count, keys),
                          float_keys(Op::v, queries, first, count, keys + size * score_tile),
                          scores,
                          capped,
                          op_.causal && first == block.first};
    multiply(tile.keys, count, size, scaled, scores, block, false, tile.hidden_in(Triangular::c));
    if (scoring.cap != 0) {
      kernels_.soft_cap(scores, scoring.cap, count * score_tile, capped);
      std::copy_n(capped, count * score_tile, scores);
    }
    if (masked == Masking::mixed) {
      if (block.count < score_tile) std::fill_n(mask, count * score_tile, 0.0F);
      kernels_.copy_matrix(mask_tile(queries, first), float_columns(mask, score_tile), block.count,
                           count);
      kernels_.add_mask(scores, mask, count, lowest_value(mask_.type()));
    }
    if (tile.on_diagonal) {
      for (int64_t key = 1; key < count; ++key)
        std::fill_n(scores + key * score_tile, key, -INFINITY);
    }
    for (int64_t key = 0; scoring.window != 0 && key < count; ++key) {
      const int64_t seeing =
          std::clamp<int64_t>(first + key + scoring.window - block.first, 0, score_tile);
      std::fill_n(scores + key * score_tile + seeing, score_tile - seeing, -INFINITY);
    }
    visit(first, tile);
  }
}

}  // namespace sprat::cpu
