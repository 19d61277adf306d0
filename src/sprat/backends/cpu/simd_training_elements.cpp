// Training's operators that treat each element alone.
#include "sprat/backends/cpu/algorithms.h"
#include "sprat/backends/cpu/float_views.h"
#include "sprat/ops/activate.h"
#include "sprat/ops/dropout.h"
#include "sprat/ops/elementwise_backward.h"

namespace sprat::cpu {

Algorithm simd_activate(const InstructionSet& set) {
  using Op = ops::Activate;
  const auto run = [kernels = set.floats](const Op& op, Inputs in, Outputs out) {
    for_each_run(out[0], [&](int64_t at, int64_t count) {
      kernels->activate(op.activation, floats_from(in[Op::x], at), nullptr, count,
                        floats_from(out[0], at));
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

Algorithm simd_gate_backward(const InstructionSet& set) {
  using Op = ops::GateBackward;
  const auto run = [kernels = set.training](const Op& op, Inputs in, Outputs out) {
    for_each_run(out[0], [&](int64_t at, int64_t count) {
      kernels->gate_backward(op.activation,
                             {.gates = floats_from(in[Op::gates], at),
                              .values = floats_from(in[Op::values], at),
                              .upstream = floats_from(in[Op::gradient], at),
                              .count = count,
                              .of_gates = floats_from(out[0], at),
                              .of_values = out.size() > 1 ? floats_from(out[1], at) : nullptr});
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

Algorithm simd_soft_cap_backward(const InstructionSet& set) {
  using Op = ops::SoftCapBackward;
  const auto run = [kernels = set.training](const Op& op, Inputs in, Outputs out) {
    for_each_run(out[0], [&](int64_t at, int64_t count) {
      kernels->soft_cap_backward(floats_from(in[Op::x], at), floats_from(in[Op::gradient], at),
                                 op.limit, count, floats_from(out[0], at));
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

Algorithm simd_dropout(const InstructionSet& set) {
  using Op = ops::Dropout;
  const auto run = [kernels = set.training](const Op& op, Inputs in, Outputs out) {
    const auto keys = Op::keys(in);
    for_each_run(out[0], [&](int64_t at, int64_t count) {
      const auto position = static_cast<uint32_t>(op.first_position + at);
      kernels->drop_out({keys[0], keys[1], position, op.threshold(), 1 / (1 - op.rate)},
                        floats_from(in[Op::x], at), count, floats_from(out[0], at));
    });
  };
  return make_algorithm<Op>("simd", numerics_of(set), run);
}

}  // namespace sprat::cpu
