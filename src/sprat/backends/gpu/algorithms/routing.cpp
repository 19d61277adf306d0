#include "sprat/ops/routing.h"

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/backends/gpu/kernels/permute.h"
#include "sprat/backends/gpu/kernels/route.h"
#include "sprat/backends/gpu/kernels/unpermute.h"
#include "sprat/base/sizes.h"
#include "sprat/ops/route_backward.h"

namespace sprat::gpu {
namespace {

RouteCall route_call(const ops::RoutingRule& rule, const Operand& logits, const Operand& scales) {
  return {.logits = logits.data<float>(),
          .expert_scales = scales.data<float>(),
          .tokens = logits.shape()[0],
          .experts = kernel_int(logits.shape()[1]),
          .chosen = kernel_int(rule.chosen),
          .groups = kernel_int(rule.groups),
          .kept_groups = kernel_int(rule.kept_groups),
          .group_leaders = kernel_int(rule.group_leaders),
          .is_softmax = rule.scores == ops::RoutingRule::Scores::softmax,
          .normalised = rule.normalised,
          .epsilon = rule.epsilon,
          .scale = rule.scale};
}

void run_route(const ops::Route& op, Inputs in, Outputs out, const Queue& queue) {
  RouteCall call = route_call(op.rule, in[op.logits], in[op.expert_scales]);
  const int64_t floats = call.experts + op.rule.groups;
  const Tensor scratch = floats > route_shared_floats
                             ? Tensor(DType::f32, {call.tokens, floats}, device_of(in))
                             : Tensor();
  call.bias = in[op.bias].data<float>();
  call.choices = out[0].data<int32_t>();
  call.weights = out[1].data<float>();
  call.scratch = scratch.data<float>();
  route(queue, call);
}

void run_route_backward(const ops::RouteBackward& op, Inputs in, Outputs out, const Queue& queue) {
  differentiate_route(queue, {.forward = route_call(op.rule, in[op.logits], in[op.expert_scales]),
                              .choices = in[op.experts].data<int32_t>(),
                              .gradient = in[op.gradient].data<float>(),
                              .result = out[0].data<float>(),
                              .finding = queue.finding});
}

void run_permute(const ops::Permute& op, Inputs in, Outputs out, const Queue& queue) {
  using Op = ops::Permute;
  const int64_t choices = in[Op::experts].shape().count();
  const int64_t parts = ceil_div(choices, permute_part);
  // An expert that is out of range is tallied as the first, so there must be one.
  const bool many = choices > few_choices && op.expert_count > 0;
  const auto scratch = [&](const Shape& shape) {
    return many ? Tensor(DType::i32, shape, device_of(in)) : Tensor();
  };
  const Tensor tallies = scratch({op.expert_count, parts});
  const Tensor ranks = scratch({choices});
  permute(queue, {.type = element_of(out[Op::rows].type()),
                  .x = in[Op::x].data<void>(),
                  .experts = in[Op::experts].data<int32_t>(),
                  .rows = out[Op::rows].data<void>(),
                  .starts = out[Op::starts].data<int32_t>(),
                  .places = out[Op::places].data<int32_t>(),
                  .tallies = tallies.data<int32_t>(),
                  .ranks = ranks.data<int32_t>(),
                  .width = in[Op::x].shape()[1],
                  .expert_count = op.expert_count,
                  .choices = kernel_int(choices),
                  .each = kernel_int(in[Op::experts].shape()[1]),
                  .parts = kernel_int(parts),
                  .finding = queue.finding});
}

void run_unpermute(const ops::Unpermute&, Inputs in, Outputs out, const Queue& queue) {
  using Op = ops::Unpermute;
  unpermute(queue, {.type = element_of(out[0].type()),
                    .rows = in[Op::rows].data<void>(),
                    .places = in[Op::places].data<int32_t>(),
                    .weights = in[Op::weights].data<float>(),
                    .result = out[0].data<void>(),
                    .row_count = in[Op::rows].shape()[0],
                    .tokens = out[0].shape()[0],
                    .each = in[Op::places].shape()[1],
                    .width = out[0].shape()[1],
                    .finding = queue.finding});
}

}  // namespace

void add_routing(Algorithms& all) {
  all.push_back(gpu_algorithm(run_route));
  all.push_back(gpu_algorithm(run_route_backward));
  all.push_back(gpu_algorithm(run_permute));
  all.push_back(gpu_algorithm(run_unpermute));
}

}  // namespace sprat::gpu
