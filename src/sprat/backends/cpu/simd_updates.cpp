#include <numeric>

#include "sprat/backends/cpu/algorithms.h"
#include "sprat/backends/cpu/float_views.h"
#include "sprat/base/sizes.h"
#include "sprat/ops/updates.h"

namespace sprat::cpu {

Algorithm simd_sgd(const InstructionSet& set) {
  using Op = ops::SgdUpdate;
  const auto run = [kernels = set.floats](const Op&, Inputs in, Outputs) {
    const float* given = in[Op::scalars].data<float>();
    for_each_run(in[Op::parameter].tensor(), [&](int64_t at, int64_t count) {
      const Scratch<float> buffer(count);
      float* parameter = floats_from(in[Op::parameter], at);
      float* pull = buffer.get();
      kernels->scaled_sum(parameter, nullptr, given[Op::weight_decay], count, pull);
      kernels->add_weighted(floats_from(in[Op::gradient], at), 1, count, pull);
      if (float* velocity = floats_from(in[Op::velocity], at)) {
        kernels->add_weighted(velocity, given[Op::momentum], count, pull);
        std::copy_n(pull, count, velocity);
      }
      kernels->add_weighted(pull, -given[Op::rate], count, parameter);
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

Algorithm simd_adamw(const InstructionSet& set) {
  using Op = ops::AdamWUpdate;
  const auto run = [kernels = set.training](const Op&, Inputs in, Outputs) {
    const float* given = in[Op::scalars].data<float>();
    const AdamWStep step = {given[Op::mean_share], given[Op::square_share], given[Op::kept],
                            given[Op::step],       given[Op::root_scale],   given[Op::epsilon]};
    for_each_run(in[Op::parameter].tensor(), [&](int64_t at, int64_t count) {
      kernels->adamw(step, floats_from(in[Op::gradient], at), count, floats_from(in[Op::mean], at),
                     floats_from(in[Op::square], at), floats_from(in[Op::parameter], at));
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

Algorithm simd_sum_squares(const InstructionSet& set) {
  using Op = ops::SumSquares;
  const auto run = [kernels = set.training](const Op&, Inputs in, Outputs out) {
    std::vector<float> sums(ceil_div(in[Op::x].shape()[0], run_elements));
    for_each_run(in[Op::x].tensor(), [&](int64_t at, int64_t count) {
      sums[at / run_elements] = kernels->sum_squares(floats_from(in[Op::x], at), count);
    });
    *out[0].data<float>() = static_cast<float>(std::accumulate(sums.begin(), sums.end(), 0.0));
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

}  // namespace sprat::cpu
