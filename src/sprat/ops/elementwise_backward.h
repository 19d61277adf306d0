// The gradients of operators that treat each element alone. All inputs are f32 matrices of one
// shape, and `gradient` is that of the forward result.
#pragma once

#include "sprat/ops/activation.h"
#include "sprat/ops/operator.h"

namespace sprat::ops {

/// The gradients of Gate's `gates` and `values`; or without `values`, that of Activate's input.
struct GateBackward final : Operator {
  static constexpr std::string_view id = "gate_backward";
  enum Input { gates, values, gradient, input_count };

  explicit GateBackward(Activation applied) : activation(applied) {}

  Activation activation;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {static_cast<int>(activation)}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

struct LimitBackward : Operator {
  enum Input { x, gradient, input_count };

  explicit LimitBackward(float largest) : limit(largest) {}

  float limit;

  Settings settings() const override { return {setting(limit)}; }
  std::vector<TensorType> infer(Inputs in) const override;
};

/// `x` is the result of SoftCap, which whatever follows is likely to keep anyway.
struct SoftCapBackward final : LimitBackward {
  static constexpr std::string_view id = "soft_cap_backward";
  using LimitBackward::LimitBackward;

  std::string_view name() const override { return id; }
  void reference(Inputs in, Outputs out) const override;
};

/// `x` is the input of Clamp. A value that equals a limit passes its gradient on.
struct ClampBackward final : LimitBackward {
  static constexpr std::string_view id = "clamp_backward";
  using LimitBackward::LimitBackward;

  std::string_view name() const override { return id; }
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
