// A task computes one block of the result, a stretch of the depth at a time. It packs its part of b
// as f32, which absorbs its type and strides and keeps it in the second-level cache. Rows of f32
// are otherwise read and written where they lie. A b that fits that cache whole is packed once for
// all tasks, which can then be small, so that no thread waits long for another.
#include "sprat/backends/cpu/blocked_product.h"

#include <algorithm>

#include "sprat/backends/cpu/float_views.h"
#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"

namespace sprat::cpu {
namespace {

class BlockedGemm {
 public:
  BlockedGemm(const FloatKernels& kernels, GemmBlock most, const BlockedProduct& product)
      : kernels_(kernels),
        product_(product),
        rows_(product.result.shape()[product.result.shape().rank() - 2]),
        columns_(product.result.shape().sizes().back()),
        depth_(product.a.shape().sizes().back()),
        matrices_(product.result.shape().count() / (rows_ * columns_)),
        shares_b_(worth_sharing_b()),
        block_(shares_b_ ? across_all_columns(most) : fitted(most)) {}

  void run() {
    if (shares_b_) pack_shared_b();
    const int64_t down = ceil_div(rows_, block_.rows);
    const int64_t across = ceil_div(columns_, block_.columns);
    parallel_for(tasks(block_), [&](int64_t task) {
      compute(task / across / down, task / across % down * block_.rows,
              task % across * block_.columns);
    });
  }

 private:
  static constexpr int64_t strip = widest_strip;
  static constexpr int64_t most_shared_floats = 80 << 10;
  static constexpr int64_t least_shared_rows = 4 * band_rows;

  /// A block of matrix `index` of the result.
  struct Part {
    int64_t index, row, column, rows, columns;
  };

  bool worth_sharing_b() const {
    return thread_count() > 1 && matrices_ == 1 && product_.b.defined() && depth_ > 0 &&
           rows_ >= 2 * least_shared_rows * thread_count() &&
           depth_ * round_up(columns_, strip) <= most_shared_floats &&
           has_float_rows(matrix_in(product_.a, 0, 0, 0));
  }

  GemmBlock across_all_columns(GemmBlock most) const {
    const int64_t rows = std::clamp(rows_ / (8 * thread_count()), least_shared_rows, most.rows);
    return {round_up(rows, band_rows), round_up(columns_, strip), std::min(most.depth, depth_)};
  }

  // One stretch of the depth after another.
  void pack_shared_b() {
    shared_strips_ = Scratch<float>(depth_ * block_.columns);
    const int64_t across = block_.columns / strip;
    parallel_for(ceil_div(depth_, block_.depth) * across, [&](int64_t task) {
      const int64_t k = task / across * block_.depth;
      const int64_t column = task % across * strip;
      const int64_t depth = std::min(block_.depth, depth_ - k);
      pack_b({0, k, column, depth, std::min(strip, columns_ - column)},
             shared_strips_.get() + k * block_.columns + column * depth);
    });
  }

  int64_t tasks(GemmBlock block) const {
    return matrices_ * ceil_div(rows_, block.rows) * ceil_div(columns_, block.columns);
  }

  // Equal blocks, and enough of them to keep every thread busy.
  GemmBlock fitted(GemmBlock block) const {
    const auto evened = [](int64_t size, int64_t most, int64_t unit) {
      return round_up(ceil_div(size, ceil_div(size, most)), unit);
    };
    block.rows = std::min(block.rows, rows_);
    block.columns = std::min(block.columns, columns_);
    while (tasks(block) < 4 * (thread_count() - 1) && std::max(block.rows, block.columns) > strip) {
      int64_t& longer = block.rows > block.columns ? block.rows : block.columns;
      longer = ceil_div(longer, 2);
    }
    return {evened(rows_, block.rows, band_rows), evened(columns_, block.columns, strip),
            std::min(block.depth, depth_)};
  }

  static bool has_float_rows(const Matrix& matrix) {
    return matrix.type == FloatType::f32 && matrix.column_step == 1;
  }

  // One row, as in the gradient of a bias, would not repay packing b. Returns whether it served.
  bool weigh_rows(int64_t index, int64_t column, int64_t columns) const {
    if (!product_.b.defined() || product_.c.defined() || product_.bias.defined() ||
        product_.alpha != 1 || depth_ == 0) {
      return false;
    }
    const Matrix a = matrix_in(product_.a, index, 0, 0);
    const Matrix b = matrix_in(product_.b, index, 0, column);
    const Matrix result = matrix_in(product_.result, index, 0, column);
    if (!has_float_rows(a) || !has_float_rows(b) || !has_float_rows(result)) return false;
    kernels_.weigh_rows(static_cast<float*>(a.start), static_cast<float*>(b.start), b.row_step,
                        depth_, columns, static_cast<float*>(result.start));
    return true;
  }

  // Nor would a few rows that meet a transposed b, as in decoding with an adapter.
  bool is_thin() const {
    if (rows_ > band_rows || depth_ == 0 || !product_.b.defined()) return false;
    const Matrix b = matrix_in(product_.b, 0, 0, 0);
    return !product_.sums_stretches_apart && has_float_rows(matrix_in(product_.a, 0, 0, 0)) &&
           b.type == FloatType::f32 && b.row_step == 1;
  }

  void compute(int64_t index, int64_t row, int64_t column) const {
    const int64_t rows = std::min(block_.rows, rows_ - row);
    const int64_t columns = std::min(block_.columns, columns_ - column);
    if (rows_ == 1 && weigh_rows(index, column, columns)) return;
    Scratch<float> copies[3];
    const auto as_float_rows = [&](const Matrix& matrix, Scratch<float>& copy) {
      if (has_float_rows(matrix)) return matrix;
      copy = Scratch<float>(rows * block_.columns);
      return float_rows(copy.get(), block_.columns);
    };

    Finishing finishing = {.alpha = product_.alpha};
    for (int i = 0; i < 2; ++i) {
      const Tensor& input = i == 0 ? product_.c : product_.bias;
      if (!input.defined()) continue;
      const Matrix stored = matrix_in(input, index, row, column);
      const Matrix read = as_float_rows(stored, copies[i]);
      if (!has_float_rows(stored)) kernels_.copy_matrix(stored, read, rows, columns);
      finishing.addends[i] = {static_cast<float*>(read.start), read.row_step,
                              i == 0 ? product_.beta : 1};
    }
    const Matrix result = matrix_in(product_.result, index, row, column);
    const Matrix sums = as_float_rows(result, copies[2]);

    const Part part = {index, row, column, rows, columns};
    is_thin() ? multiply_thin(part, finishing, sums) : multiply_stretches(part, finishing, sums);
    if (!has_float_rows(result)) kernels_.copy_matrix(sums, result, rows, columns);
  }

  void multiply_thin(const Part& part, const Finishing& finishing, const Matrix& sums) const {
    const Matrix a = matrix_in(product_.a, part.index, part.row, 0);
    const Matrix b = matrix_in(product_.b, part.index, 0, part.column);
    kernels_.multiply_thin({static_cast<float*>(a.start), a.row_step, static_cast<float*>(b.start),
                            b.column_step, static_cast<float*>(sums.start), sums.row_step,
                            part.rows, part.columns, depth_, finishing});
  }

  void multiply_stretches(const Part& part, Finishing finishing, const Matrix& sums) const {
    const auto [index, row, column, rows, columns] = part;
    const auto own = shares_b_ ? Scratch<float>()
                               : Scratch<float>(block_.depth * (block_.columns + block_.rows));
    float* room = shares_b_ ? nullptr : own.get() + block_.depth * block_.columns;
    for (int64_t k = 0; k == 0 || k < depth_; k += std::max<int64_t>(block_.depth, 1)) {
      const int64_t depth = std::min(block_.depth, depth_ - k);
      float* strips = shares_b_ ? shared_strips_.get() + k * block_.columns : own.get();
      if (!shares_b_ && depth > 0) pack_b({index, k, column, depth, columns}, strips);
      const bool is_apart = product_.sums_stretches_apart;
      if (is_apart && k > 0)
        finishing.addends[0] = {static_cast<float*>(sums.start), sums.row_step, 1};
      kernels_.multiply_strips(
          {.a = depth > 0 ? matrix_in(product_.a, index, row, k) : float_rows(room, 0),
           .room = room,
           .strips = strips,
           .result = static_cast<float*>(sums.start),
           .result_stride = sums.row_step,
           .rows = rows,
           .columns = columns,
           .depth = depth,
           .accumulates = k > 0 && !is_apart,
           .finishing = is_apart || k + depth == depth_ ? finishing : Finishing()});
    }
  }

  void pack_b(const FactorPart& part, float* strips) const {
    if (!product_.b.defined()) return product_.pack_b(part, strips);
    kernels_.pack_strips(matrix_in(product_.b, part.index, part.first_row, part.first_column),
                         part.depth, part.width, strips);
  }

  const FloatKernels& kernels_;
  const BlockedProduct& product_;
  int64_t rows_;
  int64_t columns_;
  int64_t depth_;
  int64_t matrices_;
  bool shares_b_;
  GemmBlock block_;
  Scratch<float> shared_strips_;
};

}  // namespace

void multiply_in_blocks(const FloatKernels& kernels, GemmBlock most,
                        const BlockedProduct& product) {
  if (product.result.shape().count() > 0) BlockedGemm(kernels, most, product).run();
}

}  // namespace sprat::cpu
