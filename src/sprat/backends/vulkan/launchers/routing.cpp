#include "sprat/backends/gpu/kernels/permute.h"
#include "sprat/backends/gpu/kernels/route.h"
#include "sprat/backends/gpu/kernels/unpermute.h"
#include "sprat/backends/vulkan/launch.h"

namespace sprat::gpu {

static Arguments members_of(const RouteCall& rule) {
  return {rule.logits,     rule.expert_scales, rule.experts, rule.chosen,
          rule.is_softmax, rule.normalised,    rule.epsilon, rule.scale};
}

static_assert(route_shared_floats == 1024, "route.comp has room for so many");

void route(const Queue& queue, const RouteCall& call) {
  launch_groups(queue, {"route"}, call.tokens,
                {call, call.bias, call.choices, call.weights, call.scratch, call.groups,
                 call.kept_groups, call.group_leaders});
}

void differentiate_route(const Queue& queue, const RouteGradientCall& call) {
  launch_groups(queue, {"route_gradient", {}, 64}, call.forward.tokens,
                {call.forward, call.choices, call.gradient, call.result});
}

void permute(const Queue& queue, const PermuteCall& call) {
  const Arguments arguments = {
      call.x,       call.experts, call.rows,   call.starts,       call.places,
      call.tallies, call.type,    call.width,  call.expert_count, call.choices,
      call.each,    call.parts,   permute_part};
  if (call.tallies != nullptr) {
    launch_items(queue, {"permute_tallies"}, call.expert_count * call.parts, arguments);
    launch_groups(queue, {"permute_scan"}, 1, arguments);
  }
  launch_groups(queue, {"permute_rows", {}, 128}, call.choices + call.expert_count + 1, arguments);
}

void unpermute(const Queue& queue, const UnpermuteCall& call) {
  launch_items(queue, {"unpermute", {static_cast<int>(call.type)}}, call.tokens * call.width,
               {call.rows, call.places, call.weights, call.result, call.row_count, call.tokens,
                call.each, call.width});
}

}  // namespace sprat::gpu
