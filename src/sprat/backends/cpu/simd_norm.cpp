#include "sprat/backends/cpu/float_views.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/norm.h"

namespace sprat::cpu {

Algorithm simd_norm(const InstructionSet& set) {
  using ops::Norm;
  const auto run = [&kernels = *set.floats](const Norm& op, Inputs in, Outputs out) {
    const int64_t width = in[Norm::x].shape()[1];
    const bool adds = in[Norm::addend].present();
    parallel_ranges(in[Norm::x].shape()[0], rows_per_task(width), [&](int64_t first, int64_t end) {
      const FloatRuns x(kernels, in[Norm::x], width);
      const FloatRuns addend(kernels, in[Norm::addend], width);
      const FloatRuns sum(kernels, adds ? Operand(out[1]) : Operand(), width);
      const FloatRuns result(kernels, out[0], width);
      for (int64_t at = first * width; at < end * width; at += width) {
        if (adds) {
          kernels.scaled_sum(x.read(at, width), addend.read(at, width), 1, width, sum.target(at));
          sum.commit(at, width);
        }
        kernels.norm({.x = (adds ? sum : x).read(at, width),
                      .weight = in[Norm::weight].data<float>(),
                      .bias = in[Norm::bias].data<float>(),
                      .width = width,
                      .centred = op.centred,
                      .epsilon = op.epsilon,
                      .out = result.target(at)});
        result.commit(at, width);
      }
    });
  };
  return make_algorithm<Norm>("simd", numerics_of(set), run);
}

}  // namespace sprat::cpu
