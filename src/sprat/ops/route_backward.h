#pragma once

#include "sprat/ops/routing.h"

namespace sprat::ops {

/// The gradient of Route's logits, from the `experts` that it chose and the gradient of their
/// weights. The choice itself counts as a constant.
struct RouteBackward final : Operator {
  static constexpr std::string_view id = "route_backward";
  enum Input { logits, expert_scales, experts, gradient, input_count };

  explicit RouteBackward(const RoutingRule& how) : rule(how) {}

  RoutingRule rule;

  std::string_view name() const override { return id; }
  Settings settings() const override { return Route(rule).settings(); }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
