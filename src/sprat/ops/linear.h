// Products of activations [tokens, in] with weights [out, in]. Every bias is optional.
#pragma once

#include "sprat/ops/activation.h"
#include "sprat/ops/operator.h"

namespace sprat::ops {

/// activation(x · weightᵀ + bias), for one or more pairs of weight and bias that follow x. There
/// is one output for each pair; Q, K and V go together so that they share one pass over x.
struct Linear final : Operator {
  static constexpr std::string_view id = "linear";
  enum Input { x, first_weight, first_bias };

  explicit Linear(Activation applied = Activation::none, bool keep_outliers = false)
      : activation(applied), has_outliers(keep_outliers) {}

  Activation activation;
  /// A few elements of x dwarf the rest, so an algorithm must keep more than 8 bits of them.
  bool has_outliers;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {static_cast<int>(activation), has_outliers}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// activation(x · gateᵀ + gate_bias) * (x · upᵀ + up_bias).
struct GatedLinear final : Operator {
  static constexpr std::string_view id = "gated_linear";
  enum Input { x, gate, gate_bias, up, up_bias, input_count };

  explicit GatedLinear(Activation applied) : activation(applied) {}

  Activation activation;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {static_cast<int>(activation)}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
