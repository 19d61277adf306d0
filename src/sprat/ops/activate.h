#pragma once

#include "sprat/ops/activation.h"
#include "sprat/ops/operator.h"

namespace sprat::ops {

/// activation(x), for a matrix.
struct Activate final : Operator {
  static constexpr std::string_view id = "activate";
  enum Input { x, input_count };

  explicit Activate(Activation applied) : activation(applied) {}

  Activation activation;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {static_cast<int>(activation)}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
