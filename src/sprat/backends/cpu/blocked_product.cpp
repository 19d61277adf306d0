// A task computes one block of the result. It copies its parts of a and b to f32 a stretch of the
// depth at a time, which absorbs their types and strides and keeps them in the second-level cache.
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
        block_(fitted(most)) {}

  void run() const {
    const int64_t down = ceil_div(rows_, block_.rows);
    const int64_t across = ceil_div(columns_, block_.columns);
    parallel_for(tasks(block_), [&](int64_t task) {
      compute(task / across / down, task / across % down * block_.rows,
              task % across * block_.columns);
    });
  }

 private:
  static constexpr int64_t strip = Strip::most_width;
  static constexpr int64_t tile_rows = 6;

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
    return {evened(rows_, block.rows, tile_rows), evened(columns_, block.columns, strip),
            std::min(block.depth, depth_)};
  }

  void compute(int64_t index, int64_t row, int64_t column) const {
    const int64_t rows = std::min(block_.rows, rows_ - row);
    const int64_t columns = std::min(block_.columns, columns_ - column);
    // Rows a power of two apart would compete for the same few places in the cache.
    const int64_t a_stride = round_up(block_.depth, 16) + 16;
    const Scratch<float> a(rows * a_stride);
    const Scratch<float> b(block_.depth * strip);
    const Scratch<float> sums(rows * block_.columns);  // a strip after another
    if (columns % 16 != 0) std::fill_n(b.get(), block_.depth * strip, 0.0F);
    if (depth_ == 0) std::fill_n(sums.get(), rows * block_.columns, 0.0F);

    for (int64_t k = 0; k < depth_; k += block_.depth) {
      const int64_t depth = std::min(block_.depth, depth_ - k);
      kernels_.copy_matrix(matrix_in(product_.a, index, row, k), float_rows(a.get(), a_stride),
                           rows, depth);
      for (int64_t first = 0; first < columns; first += strip) {
        const int64_t width = std::min(strip, columns - first);
        product_.read_b({index, k, column + first, depth, width}, b.get());
        kernels_.multiply_matrices({.a = a.get(),
                                    .a_row_step = a_stride,
                                    .a_column_step = 1,
                                    .b = b.get(),
                                    .b_stride = strip,
                                    .c = sums.get() + first * rows,
                                    .c_stride = strip,
                                    .rows = rows,
                                    .columns = round_up(width, 16),
                                    .depth = depth,
                                    .accumulates = k > 0});
      }
    }
    for (int64_t first = 0; first < columns; first += strip) {
      finish(sums.get() + first * rows, index, row, column + first, rows,
             std::min(strip, columns - first));
    }
  }

  void finish(float* sums, int64_t index, int64_t row, int64_t column, int64_t rows,
              int64_t width) const {
    if (product_.alpha != 1) kernels_.scaled_sum(sums, nullptr, product_.alpha, rows * strip, sums);
    for (const Tensor* input : {&product_.c, &product_.bias}) {
      if (!input->defined()) continue;
      const Scratch<float> addend(rows * strip);
      kernels_.copy_matrix(matrix_in(*input, index, row, column), float_rows(addend.get(), strip),
                           rows, width);
      kernels_.add_weighted(addend.get(), input == &product_.c ? product_.beta : 1, rows * strip,
                            sums);
    }
    kernels_.copy_matrix(float_rows(sums, strip), matrix_in(product_.result, index, row, column),
                         rows, width);
  }

  const FloatKernels& kernels_;
  const BlockedProduct& product_;
  int64_t rows_;
  int64_t columns_;
  int64_t depth_;
  int64_t matrices_;
  GemmBlock block_;
};

}  // namespace

void multiply_in_blocks(const FloatKernels& kernels, GemmBlock most,
                        const BlockedProduct& product) {
  if (product.result.shape().count() > 0) BlockedGemm(kernels, most, product).run();
}

}  // namespace sprat::cpu
