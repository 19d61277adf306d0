// Products with a stack of matrices: one weight [matrices * rows, in], and a bias to match.
#pragma once

#include "sprat/ops/activation.h"
#include "sprat/ops/operator.h"

namespace sprat::ops {

/// The rows of x from starts[g] to starts[g + 1] meet matrix g, and give
/// activation(x · weightᵀ + bias). With `up`, that gates x · upᵀ + up_bias. A matrix that has no
/// rows is not read.
struct GroupedLinear final : Operator {
  static constexpr std::string_view id = "grouped_linear";
  enum Input { x, starts, weight, bias, up, up_bias, input_count };

  explicit GroupedLinear(Activation applied = Activation::none) : activation(applied) {}

  Activation activation;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {static_cast<int>(activation)}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;

  /// The elements of `starts`. Throws unless they rise from 0 to the number of rows.
  static std::span<const int32_t> checked_starts(Inputs in);
};

/// x is [tokens, heads * in], and the columns of each head meet that head's matrix.
struct HeadwiseLinear final : Operator {
  static constexpr std::string_view id = "headwise_linear";
  enum Input { x, weight, input_count };

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
