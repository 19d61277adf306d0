#include "sprat/backends/gpu/kernels/losses.h"
#include "sprat/backends/gpu/kernels/updates.h"
#include "sprat/backends/vulkan/launch.h"

namespace sprat::gpu {

void find_cross_entropy(const Queue& queue, const CrossEntropyCall& call) {
  launch_groups(
      queue, {"cross_entropy"}, call.tokens,
      {call.given.logits, call.given.targets, call.losses, call.log_sum_exp, call.given.classes});
}

void differentiate_cross_entropy(const Queue& queue, const CrossEntropyGradientCall& call) {
  launch_items(queue, {"cross_entropy_gradient"}, call.count,
               {call.given.logits, call.given.targets, call.log_sum_exp, call.gradient, call.result,
                call.given.classes, call.count});
}

void find_binary_cross_entropy(const Queue& queue, const BinaryCrossEntropyCall& call) {
  launch_items(queue, {"binary_cross_entropy"}, call.count,
               {call.logits, call.targets, call.result, call.count});
}

void update_by_sgd(const Queue& queue, const SgdCall& call) {
  launch_items(queue, {"sgd"}, call.count,
               {call.parameter, call.gradient, call.velocity, call.scalars, call.count});
}

void update_by_adamw(const Queue& queue, const AdamWCall& call) {
  launch_items(queue, {"adamw"}, call.count,
               {call.parameter, call.gradient, call.mean, call.square, call.scalars, call.count});
}

}  // namespace sprat::gpu
