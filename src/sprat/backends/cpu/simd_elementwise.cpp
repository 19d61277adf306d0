#include <algorithm>

#include "sprat/backends/cpu/float_views.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/elementwise.h"

namespace sprat::cpu {

Algorithm simd_scaled_sum(const InstructionSet& set) {
  using Op = ops::ScaledSum;
  const auto run = [kernels = set.floats](const Op& op, Inputs in, Outputs out) {
    for_each_run(out[0], [&](int64_t at, int64_t count) {
      const FloatRuns a(*kernels, in[Op::a], count);
      const FloatRuns b(*kernels, in[Op::b], count);
      const FloatRuns sum(*kernels, out[0], count);
      kernels->scaled_sum(a.read(at, count), b.read(at, count), op.scale, count, sum.target(at));
      sum.commit(at, count);
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

Algorithm simd_gate(const InstructionSet& set) {
  using Op = ops::Gate;
  const auto run = [kernels = set.floats](const Op& op, Inputs in, Outputs out) {
    const int64_t width = out[0].shape()[1];
    const bool one_gate = in[Op::gates].shape()[1] == 1;
    parallel_ranges(out[0].shape()[0], rows_per_task(width), [&](int64_t first, int64_t end) {
      for (int64_t row = first; row < end; ++row) {
        float* result = out[0].data<float>() + row * width;
        if (one_gate) std::fill_n(result, width, in[Op::gates].data<float>()[row]);
        const float* gates = one_gate ? result : in[Op::gates].data<float>() + row * width;
        kernels->activate(op.activation, gates, in[Op::values].data<float>() + row * width, width,
                          result);
      }
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

Algorithm simd_soft_cap(const InstructionSet& set) {
  using Op = ops::SoftCap;
  const auto run = [kernels = set.floats](const Op& op, Inputs in, Outputs out) {
    for_each_run(out[0], [&](int64_t at, int64_t count) {
      kernels->soft_cap(in[Op::x].data<float>() + at, op.cap, count, out[0].data<float>() + at);
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

}  // namespace sprat::cpu
