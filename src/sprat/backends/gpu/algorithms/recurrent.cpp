#include "sprat/backends/gpu/kernels/recurrent.h"

#include <algorithm>

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/ops/gated_delta_backward.h"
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

GatedDeltaCall delta_call(const ops::DeltaShape& shape, Inputs in, const Queue& queue) {
  using Op = ops::GatedDelta;
  const StateSlots state = state_slots(in, queue);
  return {.state = state,
          .x = in[Op::x].data<float>(),
          .a = in[Op::a].data<float>(),
          .b = in[Op::b].data<float>(),
          .rates = in[Op::rates].data<float>(),
          .a_bias = in[Op::a_bias].data<float>(),
          .runs_at_once = std::min(state.tokens, GatedDeltaCall::most_runs_at_once),
          .key_heads = kernel_int(shape.key_heads),
          .key_size = kernel_int(shape.key_size),
          .value_heads = kernel_int(shape.value_heads),
          .value_size = kernel_int(shape.value_size),
          .strips = kernel_int(shape.strips()),
          .tiled = shape.tiled,
          .epsilon = Op::epsilon};
}

Tensor delta_scratch(const GatedDeltaCall& call, Device& device) {
  return {DType::f32, {call.runs_at_once, call.state.state_size}, device};
}

void run_gated_delta(const ops::GatedDelta& op, Inputs in, Outputs out, const Queue& queue) {
  GatedDeltaCall call = delta_call(op.shape, in, queue);
  const Tensor scratch = call.key_size > GatedDeltaCall::longest_kept_key
                             ? delta_scratch(call, device_of(in))
                             : Tensor();
  call.result = out[0].data<float>();
  call.scratch = scratch.data<float>();
  apply_delta_rule(queue, call);
}

void run_gated_delta_backward(const ops::GatedDeltaBackward& op, Inputs in, Outputs out,
                              const Queue& queue) {
  GatedDeltaCall forward = delta_call(op.forward.shape, in, queue);
  const Tensor states = delta_scratch(forward, device_of(in));
  const Tensor misses(DType::f32, in[op.gradient].shape(), device_of(in));
  const Tensor of_scaled(
      DType::f32, {forward.state.tokens, forward.value_heads, 2, forward.key_size}, device_of(in));
  forward.scratch = states.data<float>();
  differentiate_delta_rule(queue, {.forward = forward,
                                   .gradient = in[op.gradient].data<float>(),
                                   .of_x = out[op.of_x].data<float>(),
                                   .of_a = out[op.of_a].data<float>(),
                                   .of_b = out[op.of_b].data<float>(),
                                   .misses = misses.data<float>(),
                                   .of_scaled = of_scaled.data<float>()});
}

}  // namespace

void add_recurrences(Algorithms& all) {
  all.push_back(gpu_algorithm(run_causal_conv));
  all.push_back(gpu_algorithm(run_gated_delta));
  all.push_back(gpu_algorithm(run_gated_delta_backward));
}

}  // namespace sprat::gpu
