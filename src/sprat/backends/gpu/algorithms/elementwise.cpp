#include "sprat/backends/gpu/kernels/elementwise.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/ops/elementwise.h"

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

}  // namespace

void add_elementwise(Algorithms& all) {
  all.push_back(gpu_algorithm(run_scaled_sum));
  all.push_back(gpu_algorithm(run_gate));
  all.push_back(gpu_algorithm(run_soft_cap));
  all.push_back(gpu_algorithm(run_clamp));
}

}  // namespace sprat::gpu
