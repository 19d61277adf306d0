#include <algorithm>

#include "sprat/backends/cpu/algorithms.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/routing.h"

namespace sprat::cpu {

Algorithm threaded_permute(const InstructionSet& set) {
  using Op = ops::Permute;
  const auto run = [](const Op& op, Inputs in, Outputs out) {
    op.sort(in, out);
    const int64_t width = in[Op::x].shape()[1];
    const int64_t each = in[Op::experts].shape()[1];
    const auto copy = [&](int64_t first, int64_t end) {
      for (int64_t i = first * each; i < end * each; ++i) {
        std::copy_n(in[Op::x].data<float>() + i / each * width, width,
                    out[Op::rows].data<float>() + out[Op::places].data<int32_t>()[i] * width);
      }
    };
    parallel_ranges(in[Op::x].shape()[0], rows_per_task(each * width), copy);
  };
  return make_algorithm<Op>("threaded", numerics_of(set), run);
}

Algorithm simd_unpermute(const InstructionSet& set) {
  using Op = ops::Unpermute;
  const auto run = [kernels = set.floats](const Op&, Inputs in, Outputs out) {
    const int64_t width = out[0].shape()[1];
    const int64_t each = in[Op::places].shape()[1];
    const auto combine = [&](int64_t first, int64_t end) {
      std::fill_n(out[0].data<float>() + first * width, (end - first) * width, 0.0F);
      for (int64_t i = first * each; i < end * each; ++i) {
        const int32_t place = in[Op::places].data<int32_t>()[i];
        if (place < 0) continue;
        checked_index(place, in[Op::rows].shape()[0], "row");
        kernels->add_weighted(in[Op::rows].data<float>() + place * width,
                              in[Op::weights].data<float>()[i], width,
                              out[0].data<float>() + i / each * width);
      }
    };
    parallel_ranges(out[0].shape()[0], rows_per_task(each * width), combine);
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

}  // namespace sprat::cpu
