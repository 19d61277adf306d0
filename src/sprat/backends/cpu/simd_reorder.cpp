#include <algorithm>

#include "sprat/backends/cpu/float_views.h"
#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/reorder.h"

namespace sprat::cpu {
namespace {

void copy_in_blocks(const FloatKernels& kernels, Tensor from, Tensor to) {
  const int64_t count = from.shape().count();
  if (count == 0) return;
  if (from.shape().rank() < 2 || (from.contiguous() && to.contiguous())) {
    for (Tensor* view : {&from, &to}) {
      *view = view->contiguous() ? view->reshaped({1, count}) : view->expanded({1, count});
    }
  }
  const int64_t columns = from.shape().sizes().back();
  const int64_t rows = from.shape()[from.shape().rank() - 2];
  const int64_t block_columns = std::min<int64_t>(columns, rows == 1 ? 16 << 10 : 1 << 10);
  const int64_t block_rows = round_up(rows_per_task(block_columns), 16);
  const int64_t across = ceil_div(columns, block_columns);
  const int64_t down = ceil_div(rows, block_rows);
  parallel_for(count / (rows * columns) * down * across, [&](int64_t task) {
    const int64_t index = task / across / down;
    const int64_t row = task / across % down * block_rows;
    const int64_t column = task % across * block_columns;
    kernels.copy_matrix(matrix_in(from, index, row, column), matrix_in(to, index, row, column),
                        std::min(block_rows, rows - row),
                        std::min(block_columns, columns - column));
  });
}

// Calls `move(whole, folded, count)` for the part that each slice has of one row, with the places
// where it starts in that row and in the tiles.
void for_each_part(const ops::Folding& folding, int64_t item, int64_t y,
                   FunctionRef<void(int64_t, int64_t, int64_t)> move) {
  const int64_t width = folding.tile_width();
  for (int64_t slice = 0; slice * width < folding.width; ++slice) {
    move(slice * width, folding.start(item, y, slice),
         std::min(width, folding.width - slice * width));
  }
}

// The same for every row, on all threads, with places counted from the first row.
void for_each_part(const ops::Folding& folding, FunctionRef<void(int64_t, int64_t, int64_t)> move) {
  const auto move_rows = [&](int64_t first, int64_t end) {
    for (int64_t row = first; row < end; ++row) {
      for_each_part(folding, row / folding.height, row % folding.height,
                    [&](int64_t x, int64_t folded, int64_t count) {
                      move(row * folding.width + x, folded, count);
                    });
    }
  };
  parallel_ranges(folding.items * folding.height, rows_per_task(folding.width), move_rows);
}

}  // namespace

Algorithm simd_copy(const InstructionSet& set) {
  using Op = ops::Copy;
  const auto run = [kernels = set.floats](const Op&, Inputs in, Outputs) {
    copy_in_blocks(*kernels, in[Op::from].tensor(), in[Op::to].tensor());
  };
  Algorithm algorithm = make_algorithm<Op>("simd", numerics_of(set), run);
  algorithm.objection = [](const Operator&, Inputs in) -> Objection {
    if (is_float(in[Op::from].tensor().type())) return std::nullopt;
    return "it copies only floats";
  };
  return algorithm;
}

Algorithm simd_fold(const InstructionSet& set) {
  using Op = ops::Fold;
  const auto run = [kernels = set.floats](const Op& op, Inputs in, Outputs out) {
    const bool overhangs = out[0].shape().count() > in[Op::x].shape().count();
    if (overhangs) std::fill_n(out[0].data<std::byte>(), out[0].bytes(), std::byte{0});
    for_each_part(op.folding, [&](int64_t whole, int64_t folded, int64_t count) {
      kernels->copy_matrix(matrix_at(in[Op::x].tensor(), whole), matrix_at(out[0], folded), 1,
                           count);
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

Algorithm simd_unfold(const InstructionSet& set) {
  using Op = ops::Unfold;
  const auto run = [kernels = set.floats](const Op& op, Inputs in, Outputs out) {
    const Tensor& tiles = in[Op::tiles].tensor();
    for_each_part(op.folding, [&](int64_t whole, int64_t folded, int64_t count) {
      kernels->copy_matrix(matrix_at(tiles, folded), matrix_at(out[0], whole), 1, count);
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

Algorithm simd_last_token(const InstructionSet& set) {
  using Op = ops::LastToken;
  const auto run = [kernels = set.floats](const Op& op, Inputs in, Outputs out) {
    const int64_t width = op.folding.width;
    parallel_ranges(op.folding.items, rows_per_task(width), [&](int64_t first, int64_t end) {
      for (int64_t item = first; item < end; ++item) {
        const auto move = [&](int64_t x, int64_t folded, int64_t count) {
          kernels->copy_matrix(matrix_at(in[Op::tiles].tensor(), folded),
                               matrix_at(out[0], item * width + x), 1, count);
        };
        for_each_part(op.folding, item, op.last_row(in, item), move);
      }
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

}  // namespace sprat::cpu
