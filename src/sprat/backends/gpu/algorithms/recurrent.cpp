#include "sprat/backends/gpu/kernels/recurrent.h"

#include <algorithm>

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/ops/recurrent.h"

namespace sprat::gpu {
namespace {

static_assert(CausalConvCall::max_taps == ops::CausalConv::max_taps);

StateSlots state_slots(Inputs in, const Queue& queue) {
  using Op = ops::RecurrentOperator;
  return {.states = in[Op::states].data<float>(),
          .reads = in[Op::reads].data<int32_t>(),
          .writes = in[Op::writes_to].data<int32_t>(),
          .slots = in[Op::states].shape()[0],
          .state_size = in[Op::states].shape()[1],
          .tokens = kernel_int(in[Op::x].shape()[0]),
          .finding = queue.finding};
}

void run_causal_conv(const ops::CausalConv& op, Inputs in, Outputs out, const Queue& queue) {
  using Op = ops::CausalConv;
  convolve_causally(queue, {.state = state_slots(in, queue),
                            .x = in[Op::x].data<float>(),
                            .weight = in[Op::weight].data<float>(),
                            .bias = in[Op::bias].data<float>(),
                            .result = out[0].data<float>(),
                            .channels = out[0].shape()[1],
                            .taps = kernel_int(in[Op::weight].shape()[0]),
                            .activation = op.activation});
}

void run_gated_delta(const ops::GatedDelta& op, Inputs in, Outputs out, const Queue& queue) {
  using Op = ops::GatedDelta;
  const ops::DeltaShape& shape = op.shape;
  const StateSlots state = state_slots(in, queue);
  const int runs_at_once = std::min(state.tokens, GatedDeltaCall::most_runs_at_once);
  const Tensor scratch = shape.key_size > GatedDeltaCall::longest_kept_key
                             ? Tensor(DType::f32, {runs_at_once, state.state_size}, device_of(in))
                             : Tensor();
  apply_delta_rule(queue, {.state = state,
                           .x = in[Op::x].data<float>(),
                           .a = in[Op::a].data<float>(),
                           .b = in[Op::b].data<float>(),
                           .rates = in[Op::rates].data<float>(),
                           .a_bias = in[Op::a_bias].data<float>(),
                           .result = out[0].data<float>(),
                           .scratch = scratch.data<float>(),
                           .runs_at_once = runs_at_once,
                           .key_heads = kernel_int(shape.key_heads),
                           .key_size = kernel_int(shape.key_size),
                           .value_heads = kernel_int(shape.value_heads),
                           .value_size = kernel_int(shape.value_size),
                           .strips = kernel_int(shape.strips()),
                           .tiled = shape.tiled,
                           .epsilon = Op::epsilon});
}

}  // namespace

void add_recurrences(Algorithms& all) {
  all.push_back(gpu_algorithm(run_causal_conv));
  all.push_back(gpu_algorithm(run_gated_delta));
}

}  // namespace sprat::gpu
