// What flash attention and its gradient share: the division into tiles, and their scores.
#pragma once

#include "sprat/backends/cpu/float_views.h"
#include "sprat/ops/flash_attention.h"

namespace sprat::cpu {

/// Up to score_tile queries of one sequence.
struct QueryBlock {
  int64_t first;
  int64_t count;
  ops::DenseAttention::Sequence sequence;
  int64_t first_tile;  ///< among the tiles of all blocks

  /// The count, rounded up to what products take.
  int64_t columns() const { return (count + 15) / 16 * 16; }
};

/// A block of queries in one head.
struct HeadQueries {
  int64_t item;
  int64_t head;
  const QueryBlock& block;
};

/// The keys of one tile, and their rows of k and v, both f32.
struct KeyTile {
  int64_t count;
  Matrix keys;
  Matrix values;
  float* scores;  ///< [count][score_tile], scaled and masked
  float* capped;  ///< the same before any was masked, if there is a cap
  /// Whether the tile is causal, so that no query sees a key after its own.
  bool on_diagonal;

  /// For a product in which `matrix` has the shape of the scores.
  Triangular hidden_in(Triangular matrix) const { return on_diagonal ? matrix : Triangular::none; }
};

class AttentionTiles {
 public:
  using Op = ops::DenseAttention;

  /// Surveys the mask.
  AttentionTiles(const FloatKernels& kernels, const Op& op, Inputs in);

  /// In order, so those of a sequence are neighbours.
  const std::vector<QueryBlock>& blocks() const { return blocks_; }
  int64_t key_head(int64_t head) const { return key_heads_[head]; }

  /// Some rows of one head of a tensor [batch, length, heads, size], from `first` on.
  static Matrix head_rows(const Tensor& tensor, int64_t item, int64_t head, int64_t first);
  /// Copies such rows to `columns` [size][score_tile], transposed, with zeros after them.
  void load_columns(const Tensor& tensor, const HeadQueries& queries, float* columns) const;
  /// Visits each tile that the queries see among the keys from `first_key`, which starts a tile, up
  /// to `end_key`. `scaled` are the queries as columns, times the scale.
  void for_each_tile(const HeadQueries& queries, const float* scaled, int64_t first_key,
                     int64_t end_key, FunctionRef<void(int64_t first, const KeyTile&)> visit) const;

  /// c = a · b, or c += a · b, where b and c have a query in each column.
  void multiply(const Matrix& a, int64_t rows, int64_t depth, const float* b, float* c,
                const QueryBlock& block, bool accumulates, Triangular triangular) const;

 private:
  void survey_mask();
  Matrix mask_tile(const HeadQueries& queries, int64_t first_key) const;
  Masking masking(const HeadQueries& queries, int64_t first_key) const;
  Matrix float_keys(Op::Input input, const HeadQueries& queries, int64_t first, int64_t count,
                    float* scratch) const;

  const FloatKernels& kernels_;
  const Op& op_;
  Inputs in_;
  std::vector<int64_t> key_heads_;
  std::vector<QueryBlock> blocks_;
  int64_t tiles_ = 0;
  Tensor mask_;  // [batch, heads, queries, keys]
  // Heads and items that share a mask share its survey.
  int64_t mask_items_ = 1;
  int64_t mask_heads_ = 1;
  std::vector<Masking> maskings_;
};

inline Matrix transposed(const Matrix& matrix) {
  return {matrix.start, matrix.type, matrix.column_step, matrix.row_step};
}

}  // namespace sprat::cpu
