// Pool2d and its gradient.
#include <algorithm>
#include <cmath>

#include "sprat/backends/cpu/images/image_algorithms.h"
#include "sprat/backends/cpu/images/layouts.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/pooling.h"

namespace sprat::cpu {
namespace {

using Span = ops::PoolSettings::Span;

// The windows of a call, which are the same in every plane.
struct PoolGrid {
  PoolGrid(const ops::PoolSettings& pool, const Shape& x) {
    for (int64_t i = 0; i < pool.outputs(pool.down, x[2]); ++i) {
      rows.push_back(pool.span(pool.down, x[2], i));
    }
    for (int64_t i = 0; i < pool.outputs(pool.across, x[3]); ++i) {
      columns.push_back(pool.span(pool.across, x[3], i));
    }
  }

  std::vector<Span> rows;
  std::vector<Span> columns;
};

template <class T>
const T* plane_of(const Tensor& images, int64_t plane) {
  const int64_t channels = images.shape()[1];
  return images.data<T>() + plane / channels * images.stride(0) +
         plane % channels * images.stride(1);
}

// Calls `visit(row, column)` for each place of a window.
void for_each_place(const Span& rows, const Span& columns, const auto& visit) {
  for (int64_t i = 0; i < rows.count; ++i) {
    for (int64_t j = 0; j < columns.count; ++j) {
      visit(rows.first + i * rows.step, columns.first + j * columns.step);
    }
  }
}

template <class T>
int64_t index_of_largest(const Tensor& x, const T* plane, const Span& rows, const Span& columns) {
  int64_t best = -1;
  T largest = 0;
  for_each_place(rows, columns, [&](int64_t row, int64_t column) {
    const T value = plane[row * x.stride(2) + column * x.stride(3)];
    if (best >= 0 && !(value > largest) && !std::isnan(value)) return;
    largest = value;
    best = row * x.shape()[3] + column;
  });
  return best;
}

void for_each_plane(const Shape& x, FunctionRef<void(int64_t)> task) {
  parallel_ranges(x[0] * x[1], rows_per_task(x[2] * x[3]), [&](int64_t first, int64_t end) {
    for (int64_t plane = first; plane < end; ++plane) task(plane);
  });
}

template <class T>
void find_indices(const PoolGrid& grid, const Tensor& x, const Tensor& indices) {
  for_each_plane(x.shape(), [&](int64_t plane) {
    int32_t* index = indices.data<int32_t>() + plane * grid.rows.size() * grid.columns.size();
    const T* values = plane_of<T>(x, plane);
    for (const Span& rows : grid.rows) {
      for (const Span& columns : grid.columns) {
        *index++ = static_cast<int32_t>(index_of_largest(x, values, rows, columns));
      }
    }
  });
}

template <class T>
void pool_images(const InstructionSet& set, const ops::Pool2d& op, Inputs in, Outputs out) {
  const Tensor x = interleaved(set, in[ops::Pool2d::x].tensor());
  const InterleavedResult result(set, ops::stored_images(out[0], op.options.channels_last));
  const PoolGrid grid(op.pool, x.shape());
  const int64_t channels = x.shape()[1];
  const int64_t height = std::ssize(grid.rows);
  const auto pool_rows = [&](int64_t first, int64_t end) {
    T* target = result.images.data<T>() + first * std::ssize(grid.columns) * channels;
    for (int64_t row = first; row < end; ++row) {
      const Span& rows = grid.rows[row % height];
      const T* start = x.data<T>() + row / height * x.stride(0) + rows.first * x.stride(2);
      for (const Span& columns : grid.columns) {
        image_kernels<T>(set).pool({start + columns.first * x.stride(3), rows.count, columns.count,
                                    rows.step * x.stride(2), columns.step * x.stride(3), channels,
                                    op.pool.kind == ops::PoolSettings::Kind::max,
                                    static_cast<T>(op.pool.divisor_of(rows, columns))},
                                   target);
        target += channels;
      }
    }
  };
  parallel_ranges(x.shape()[0] * height, rows_per_task(channels * x.shape()[3]), pool_rows);
  result.finish();
  if (op.options.indices) find_indices<T>(grid, in[ops::Pool2d::x].tensor(), out[1]);
}

template <class T>
void unpool_images(const InstructionSet& /*set*/, const ops::Pool2dBackward& op, Inputs in,
                   Outputs out) {
  const Tensor& x = in[ops::Pool2dBackward::x].tensor();
  const Tensor& upstream = in[ops::Pool2dBackward::upstream].tensor();
  const PoolGrid grid(op.pool, x.shape());
  const int64_t width = x.shape()[3];
  for_each_plane(x.shape(), [&](int64_t plane) {
    T* sums = out[0].data<T>() + plane * x.shape()[2] * width;
    std::fill_n(sums, x.shape()[2] * width, T{});
    const T* values = plane_of<T>(x, plane);
    const T* line = plane_of<T>(upstream, plane);
    for (const Span& rows : grid.rows) {
      for (int64_t i = 0; const Span& columns : grid.columns) {
        const T arriving = line[i++ * upstream.stride(3)];
        if (op.pool.kind == ops::PoolSettings::Kind::max) {
          sums[index_of_largest(x, values, rows, columns)] += arriving;
          continue;
        }
        const T share = arriving / static_cast<T>(op.pool.divisor_of(rows, columns));
        for_each_place(rows, columns,
                       [&](int64_t row, int64_t column) { sums[row * width + column] += share; });
      }
      line += upstream.stride(2);
    }
  });
}

}  // namespace

Algorithm direct_pool(const InstructionSet& set) {
  return image_algorithm(set, "direct", pool_images<float>, pool_images<double>);
}

Algorithm direct_pool_backward(const InstructionSet& set) {
  return image_algorithm(set, "direct", unpool_images<float>, unpool_images<double>);
}

}  // namespace sprat::cpu
