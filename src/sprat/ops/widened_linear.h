// The products of training on a frozen weight. Both widen it to f32 a little at a time, and round
// no activation. With the optional `starts`, the weight is a stack, as for GroupedLinear.
#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

struct WidenedProduct : Operator {
  enum Input { x, starts, weight, shared_inputs };

  /// Where the rows of x that meet each matrix begin, and where the last end.
  static std::vector<int32_t> bounds(Inputs in);

 protected:
  /// Checks `starts` and the weight, and returns the shape of one matrix.
  Shape matrix_shape(Inputs in) const;
};

/// x · weightᵀ + bias, where the bias is optional.
struct WidenedLinear final : WidenedProduct {
  static constexpr std::string_view id = "widened_linear";
  enum Addend { bias = shared_inputs, input_count };

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// x · weight: the gradient of a product's input, if x is that of its result.
struct LinearBackward final : WidenedProduct {
  static constexpr std::string_view id = "linear_backward";

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
