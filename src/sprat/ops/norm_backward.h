#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

/// The gradient of the f32 rows `x` that Norm normalised, from that of its result. The optional
/// `sum_gradient` is added to it. With `for_weight`, a second output holds each row's share of the
/// weight's gradient.
struct NormBackward final : Operator {
  static constexpr std::string_view id = "norm_backward";
  enum Input { x, weight, gradient, sum_gradient, input_count };

  NormBackward(bool subtract_mean, float stabiliser, bool weight_too)
      : centred(subtract_mean), epsilon(stabiliser), for_weight(weight_too) {}

  bool centred;
  float epsilon;
  bool for_weight;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {centred, setting(epsilon), for_weight}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
