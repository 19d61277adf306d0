// Operators on matrices that treat each element alone.
#pragma once

#include "sprat/ops/activation.h"
#include "sprat/ops/operator.h"

namespace sprat::ops {

/// scale * (a + b), where b is optional. All three have one float type.
struct ScaledSum final : Operator {
  static constexpr std::string_view id = "scaled_sum";
  enum Input { a, b, input_count };

  explicit ScaledSum(float of_sum = 1) : scale(of_sum) {}

  float scale;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {setting(scale)}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// activation(gates) * values. `gates` has the shape of `values`, or one column for all of them.
struct Gate final : Operator {
  static constexpr std::string_view id = "gate";
  enum Input { gates, values, input_count };

  explicit Gate(Activation applied) : activation(applied) {}

  Activation activation;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {static_cast<int>(activation)}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// cap * tanh(x / cap).
struct SoftCap final : Operator {
  static constexpr std::string_view id = "soft_cap";
  enum Input { x, input_count };

  explicit SoftCap(float limit) : cap(limit) {}

  float cap;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {setting(cap)}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// x, or the nearer of -limit and limit if it lies outside them.
struct Clamp final : Operator {
  static constexpr std::string_view id = "clamp";
  enum Input { x, input_count };

  explicit Clamp(float largest) : limit(largest) {}

  float limit;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {setting(limit)}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
