#include "sprat/backends/cpu/algorithms.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/norm.h"

namespace sprat::cpu {

Algorithm simd_norm(const InstructionSet& set) {
  using ops::Norm;
  const auto run = [norm = set.floats->norm](const Norm& op, Inputs in, Outputs out) {
    const int64_t width = in[Norm::x].shape()[1];
    const bool adds = in[Norm::addend].present();
    parallel_ranges(in[Norm::x].shape()[0], rows_per_task(width), [&](int64_t first, int64_t end) {
      for (int64_t at = first * width; at < end * width; at += width) {
        norm({.x = in[Norm::x].data<float>() + at,
              .addend = adds ? in[Norm::addend].data<float>() + at : nullptr,
              .weight = in[Norm::weight].data<float>(),
              .bias = in[Norm::bias].data<float>(),
              .width = width,
              .centred = op.centred,
              .epsilon = op.epsilon,
              .sum = adds ? out[1].data<float>() + at : nullptr,
              .out = out[0].data<float>() + at});
      }
    });
  };
  return make_algorithm<Norm>("simd", numerics_of(set), run);
}

}  // namespace sprat::cpu
