#include "sprat/backends/cpu/algorithms.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/columns.h"

namespace sprat::cpu {

Algorithm threaded_gather_columns(const InstructionSet& set) {
  using Op = ops::GatherColumns;
  const auto run = [](const Op&, Inputs in, Outputs out) {
    const int64_t width = in[Op::x].shape()[1];
    const auto gather = [&](int64_t first, int64_t end) {
      for (int64_t row = first; row < end; ++row) {
        const int32_t* columns = Op::order_of_row(in, row);
        const float* source = in[Op::x].data<float>() + row * width;
        float* target = out[0].data<float>() + row * width;
        for (int64_t i = 0; i < width; ++i) {
          // The call would cost more than the copy, so it is made only to throw.
          if (columns[i] < 0 || columns[i] >= width) checked_index(columns[i], width, "column");
          target[i] = source[columns[i]];
        }
      }
    };
    parallel_ranges(in[Op::x].shape()[0], rows_per_task(width), gather);
  };
  return make_algorithm<Op>("threaded", numerics_of(set), run);
}

}  // namespace sprat::cpu
