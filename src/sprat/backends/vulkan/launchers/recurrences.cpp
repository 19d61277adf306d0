#include "sprat/backends/gpu/kernels/recurrent.h"
#include "sprat/backends/vulkan/launch.h"
#include "sprat/base/sizes.h"
#include "sprat/ops/state_layout.h"

namespace sprat::gpu {

static Arguments members_of(const StateSlots& state) {
  return {state.states, state.reads, state.writes, state.slots, state.state_size, state.tokens};
}

namespace {

static_assert(CausalConvCall::max_taps == 16 && delta_strip == 32 &&
                  GatedDeltaCall::longest_kept_key == 256,
              "as in the shaders");

/// So many threads share a column of the delta rule's state.
constexpr int delta_team = 8;

Arguments delta_arguments(const GatedDeltaCall& call) {
  return {call.state,        call.x,         call.a,        call.b,
          call.rates,        call.a_bias,    call.result,   call.scratch,
          call.runs_at_once, call.key_heads, call.key_size, call.value_heads,
          call.value_size,   call.strips,    call.tiled,    call.epsilon};
}

}  // namespace

void convolve_causally(const Queue& queue, const CausalConvCall& call) {
  launch_items(queue, {"causal_conv"}, call.state.tokens * call.channels,
               {call.state, call.x, call.weight, call.bias, call.result, call.channels, call.taps,
                call.activation});
}

void apply_delta_rule(const Queue& queue, const GatedDeltaCall& call) {
  const bool fits = call.key_size <= GatedDeltaCall::longest_kept_key;
  const auto kept_rows = static_cast<int>(fits ? ceil_div(call.key_size, delta_team) : 0);
  launch_groups(queue, {"gated_delta", {kept_rows}, delta_team * delta_strip},
                int64_t{call.runs_at_once} * call.value_heads * call.strips, delta_arguments(call));
}

void differentiate_delta_rule(const Queue& queue, const DeltaGradientCall& call) {
  const GatedDeltaCall& rule = call.forward;
  Arguments arguments = delta_arguments(rule);
  arguments.add_all(call.gradient, call.of_x, call.of_a, call.of_b, call.misses, call.of_scaled);
  launch_groups(queue, {"delta_walks", {}, 64}, int64_t{rule.runs_at_once} * rule.value_heads,
                arguments);
  launch_groups(queue, {"delta_scaling", {}, 64}, int64_t{2} * rule.state.tokens * rule.key_heads,
                arguments);
}

}  // namespace sprat::gpu
