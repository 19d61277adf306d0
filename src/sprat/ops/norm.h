#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

/// Normalises each row of x + addend, then scales it by `weight` and adds `bias`. All but x are
/// optional. The outputs are the result and, if there is an addend, the sum. They and the addend
/// have the float type of x, to which the sum is rounded before it is normalised.
struct Norm final : Operator {
  static constexpr std::string_view id = "norm";
  enum Input { x, addend, weight, bias, input_count };

  Norm(bool subtract_mean, float stabiliser) : centred(subtract_mean), epsilon(stabiliser) {}

  /// LayerNorm if true, RMSNorm if false.
  bool centred;
  float epsilon;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {centred, setting(epsilon)}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
