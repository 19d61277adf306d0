#include "sprat/backends/gpu/kernels/elementwise.h"
#include "sprat/backends/vulkan/launch.h"

namespace sprat::gpu {

void add_and_scale(const Queue& queue, const ScaledSumCall& call) {
  launch_items(queue, {"scaled_sum", {static_cast<int>(call.type)}}, call.count,
               {call.a, call.b, call.result, call.count, call.scale});
}

void apply_gates(const Queue& queue, const GateCall& call) {
  launch_items(queue, {"gate"}, call.count,
               {call.gates, call.values, call.result, call.count, call.share, call.activation});
}

void activate_values(const Queue& queue, const ActivateCall& call) {
  launch_items(queue, {"gate"}, call.count,
               {call.x, nullptr, call.result, call.count, 1, call.activation});
}

void cap_softly(const Queue& queue, const CapCall& call) {
  launch_items(queue, {"cap"}, call.count,
               {call.x, nullptr, call.result, call.count, call.cap, true});
}

void clamp_values(const Queue& queue, const CapCall& call) {
  launch_items(queue, {"cap"}, call.count,
               {call.x, nullptr, call.result, call.count, call.cap, false});
}

void differentiate_cap(const Queue& queue, const CapGradientCall& call) {
  launch_items(queue, {"cap"}, call.count,
               {call.x, call.gradient, call.result, call.count, call.cap, call.is_soft});
}

void drop_out(const Queue& queue, const DropoutCall& call) {
  launch_items(queue, {"dropout"}, call.count,
               {call.x, call.seed, call.result, call.count, call.seed_words, call.first_position,
                call.threshold, call.kept_share});
}

void differentiate_gates(const Queue& queue, const GateGradientCall& call) {
  launch_items(queue, {"gate_gradient"}, call.count,
               {call.gates, call.values, call.gradient, call.of_gates, call.of_values, call.count,
                call.activation});
}

}  // namespace sprat::gpu
