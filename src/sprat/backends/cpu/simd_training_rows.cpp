// Training's operators that work a row at a time.
#include <algorithm>
#include <cmath>

#include "sprat/backends/cpu/algorithms.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/cross_entropy.h"
#include "sprat/ops/norm_backward.h"
#include "sprat/ops/rotate.h"
#include "sprat/ops/scatter.h"

namespace sprat::cpu {
namespace {

// Calls `task(row, width)` for each row of a matrix.
void for_each_row_of(const Operand& matrix, FunctionRef<void(int64_t, int64_t)> task) {
  const int64_t width = matrix.shape()[1];
  parallel_ranges(matrix.shape()[0], rows_per_task(width), [&](int64_t first, int64_t end) {
    for (int64_t row = first; row < end; ++row) task(row, width);
  });
}

}  // namespace

Algorithm simd_norm_backward(const InstructionSet& set) {
  using Op = ops::NormBackward;
  const auto run = [kernels = set.training](const Op& op, Inputs in, Outputs out) {
    for_each_row_of(in[Op::x], [&](int64_t row, int64_t width) {
      const int64_t at = row * width;
      kernels->norm_backward({.x = floats_from(in[Op::x], at),
                              .weight = in[Op::weight].data<float>(),
                              .upstream = floats_from(in[Op::gradient], at),
                              .passed = floats_from(in[Op::sum_gradient], at),
                              .width = width,
                              .centred = op.centred,
                              .epsilon = op.epsilon,
                              .of_x = floats_from(out[0], at),
                              .of_weight = op.for_weight ? floats_from(out[1], at) : nullptr});
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

Algorithm simd_rotate(const InstructionSet& set) {
  using Op = ops::Rotate;
  const auto run = [kernels = set.floats](const Op& op, Inputs in, Outputs out) {
    const int64_t pairs = in[Op::rotations].shape()[2];
    const auto reversed = Scratch<float>(op.backwards ? in[Op::rotations].shape().count() : 0);
    for_each_row_of(in[Op::x], [&](int64_t token, int64_t width) {
      const float* rotation = floats_from(in[Op::rotations], token * 2 * pairs);
      if (op.backwards) {
        float* own = reversed.get() + token * 2 * pairs;
        kernels->scaled_sum(rotation + pairs, nullptr, -1, pairs,
                            std::copy_n(rotation, pairs, own));
        rotation = own;
      }
      for (int64_t at = token * width; at < (token + 1) * width; at += op.head_size) {
        kernels->rotate(floats_from(in[Op::x], at), rotation, pairs, op.head_size,
                        floats_from(out[0], at));
      }
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

// A task owns some rows of the result, and looks through all the indices for them.
Algorithm simd_scatter_rows(const InstructionSet& set) {
  using Op = ops::ScatterRows;
  const auto run = [kernels = set.floats](const Op& op, Inputs in, Outputs out) {
    const int64_t width = out[0].shape()[1];
    const std::span indices(in[Op::indices].data<int32_t>(), in[Op::indices].shape()[0]);
    for (const int32_t row : indices) {
      if (row >= 0) checked_index(row, op.rows, "row");
    }
    const int64_t grain = std::max(rows_per_task(width), op.rows / (4 * thread_count()));
    parallel_ranges(op.rows, grain, [&](int64_t first, int64_t end) {
      std::fill_n(floats_from(out[0], first * width), (end - first) * width, 0.0F);
      for (int64_t i = 0; i < std::ssize(indices); ++i) {
        if (indices[i] < first || indices[i] >= end) continue;
        kernels->add_weighted(floats_from(in[Op::x], i * width), 1, width,
                              floats_from(out[0], indices[i] * width));
      }
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

Algorithm simd_cross_entropy(const InstructionSet& set) {
  using Op = ops::CrossEntropy;
  const auto run = [kernels = set.training](const Op&, Inputs in, Outputs out) {
    for_each_row_of(in[Op::logits], [&](int64_t token, int64_t classes) {
      float& loss = out[0].data<float>()[token];
      float& log_sum_exp = out[1].data<float>()[token];
      loss = log_sum_exp = 0;
      const int64_t target = Op::target_of(in, token);
      if (target < 0) return;
      const float* logits = floats_from(in[Op::logits], token * classes);
      const auto [largest, total] = kernels->sum_exponentials(logits, classes);
      const double exact = largest + std::log(double{total});
      loss = static_cast<float>(exact - logits[target]);
      log_sum_exp = static_cast<float>(exact);
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

Algorithm simd_cross_entropy_backward(const InstructionSet& set) {
  using Op = ops::CrossEntropyBackward;
  const auto run = [kernels = set.training](const Op&, Inputs in, Outputs out) {
    for_each_row_of(in[Op::logits], [&](int64_t token, int64_t classes) {
      float* slopes = floats_from(out[0], token * classes);
      const int64_t target = ops::CrossEntropy::target_of(in, token);
      if (target < 0) return std::fill(slopes, slopes + classes, 0.0F);
      const float upstream = in[Op::gradient].data<float>()[token];
      kernels->weigh_exponentials(floats_from(in[Op::logits], token * classes),
                                  in[Op::log_sum_exp].data<float>()[token], upstream, classes,
                                  slopes);
      slopes[target] -= upstream;
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

}  // namespace sprat::cpu
