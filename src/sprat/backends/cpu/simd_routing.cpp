#include <algorithm>

#include "sprat/backends/cpu/float_views.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/routing.h"

namespace sprat::cpu {

Algorithm threaded_permute(const InstructionSet& set) {
  using Op = ops::Permute;
  const auto run = [](const Op& op, Inputs in, Outputs out) {
    op.sort(in, out);
    const int64_t width = in[Op::x].shape()[1];
    const int64_t each = in[Op::experts].shape()[1];
    const int64_t bytes = width * size_of(out[Op::rows].type());
    const auto copy = [&](int64_t first, int64_t end) {
      for (int64_t i = first * each; i < end * each; ++i) {
        std::copy_n(in[Op::x].data<std::byte>() + i / each * bytes, bytes,
                    out[Op::rows].data<std::byte>() + out[Op::places].data<int32_t>()[i] * bytes);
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
      const FloatRuns rows(*kernels, in[Op::rows], width);
      const FloatRuns sums(*kernels, out[0], width);
      for (int64_t token = first; token < end; ++token) {
        float* sum = sums.target(token * width);
        std::fill_n(sum, width, 0.0F);
        for (int64_t i = token * each; i < (token + 1) * each; ++i) {
          const int32_t place = in[Op::places].data<int32_t>()[i];
          if (place < 0) continue;
          checked_index(place, in[Op::rows].shape()[0], "row");
          kernels->add_weighted(rows.read(place * width, width), in[Op::weights].data<float>()[i],
                                width, sum);
        }
        sums.commit(token * width, width);
      }
    };
    parallel_ranges(out[0].shape()[0], rows_per_task(each * width), combine);
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

}  // namespace sprat::cpu
