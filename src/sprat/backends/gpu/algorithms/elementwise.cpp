#include "sprat/backends/gpu/kernels/elementwise.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/ops/activate.h"
#include "sprat/ops/dropout.h"
#include "sprat/ops/elementwise.h"
#include "sprat/ops/elementwise_backward.h"

namespace sprat::gpu {
namespace {

void run_scaled_sum(const ops::ScaledSum& op, Inputs in, Outputs out, const Queue& queue) {
  add_and_scale(queue, {.type = element_of(out[0].type()),
                        .a = in[ops::ScaledSum::a].data<void>(),
                        .b = in[ops::ScaledSum::b].data<void>(),
                        .result = out[0].data<void>(),
                        .count = out[0].shape().count(),
                        .scale = op.scale});
}

void run_gate(const ops::Gate& op, Inputs in, Outputs out, const Queue& queue) {
  const Operand& gates = in[ops::Gate::gates];
  apply_gates(queue, {.gates = gates.data<float>(),
                      .values = in[ops::Gate::values].data<float>(),
                      .result = out[0].data<float>(),
                      .count = out[0].shape().count(),
                      .share = gates.shape()[1] == 1 ? out[0].shape()[1] : 1,
                      .activation = op.activation});
}

void run_soft_cap(const ops::SoftCap& op, Inputs in, Outputs out, const Queue& queue) {
  cap_softly(queue, {.x = in[ops::SoftCap::x].data<float>(),
                     .result = out[0].data<float>(),
                     .count = out[0].shape().count(),
                     .cap = op.cap});
}

void run_clamp(const ops::Clamp& op, Inputs in, Outputs out, const Queue& queue) {
  clamp_values(queue, {.x = in[ops::Clamp::x].data<float>(),
                       .result = out[0].data<float>(),
                       .count = out[0].shape().count(),
                       .cap = op.limit});
}

void run_activate(const ops::Activate& op, Inputs in, Outputs out, const Queue& queue) {
  activate_values(queue, {.x = in[op.x].data<float>(),
                          .result = out[0].data<float>(),
                          .count = out[0].shape().count(),
                          .activation = op.activation});
}

void run_dropout(const ops::Dropout& op, Inputs in, Outputs out, const Queue& queue) {
  drop_out(queue, {.x = in[op.x].data<float>(),
                   .seed = in[op.seed].data<uint32_t>(),
                   .result = out[0].data<float>(),
                   .count = out[0].shape().count(),
                   .seed_words = kernel_int(in[op.seed].shape()[0]),
                   .first_position = op.first_position,
                   .threshold = op.threshold(),
                   .kept_share = 1 - op.rate});
}

void run_gate_backward(const ops::GateBackward& op, Inputs in, Outputs out, const Queue& queue) {
  differentiate_gates(queue, {.gates = in[op.gates].data<float>(),
                              .values = in[op.values].data<float>(),
                              .gradient = in[op.gradient].data<float>(),
                              .of_gates = out[0].data<float>(),
                              .of_values = out.size() > 1 ? out[1].data<float>() : nullptr,
                              .count = out[0].shape().count(),
                              .activation = op.activation});
}

template <class Op>
void run_limit_backward(const Op& op, Inputs in, Outputs out, const Queue& queue) {
  differentiate_cap(queue, {.x = in[ops::LimitBackward::x].data<float>(),
                            .gradient = in[ops::LimitBackward::gradient].data<float>(),
                            .result = out[0].data<float>(),
                            .count = out[0].shape().count(),
                            .cap = op.limit,
                            .is_soft = std::is_same_v<Op, ops::SoftCapBackward>});
}

}  // namespace

void add_elementwise(Algorithms& all) {
  all.push_back(gpu_algorithm(run_scaled_sum));
  all.push_back(gpu_algorithm(run_gate));
  all.push_back(gpu_algorithm(run_soft_cap));
  all.push_back(gpu_algorithm(run_clamp));
  all.push_back(gpu_algorithm(run_activate));
  all.push_back(gpu_algorithm(run_dropout));
  all.push_back(gpu_algorithm(run_gate_backward));
  all.push_back(gpu_algorithm(run_limit_backward<ops::SoftCapBackward>));
  all.push_back(gpu_algorithm(run_limit_backward<ops::ClampBackward>));
}

}  // namespace sprat::gpu
