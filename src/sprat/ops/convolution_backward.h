// The gradients of a Conv2d that has no rectifier, from `upstream`, that of its result. Types and
// strides are as for Conv2d, and the results are contiguous.
#pragma once

#include "sprat/ops/convolution.h"

namespace sprat::ops {

struct ConvGradient : Operator {
  /// The `factor` is whichever of x and the weight is not differentiated.
  enum Input { upstream, factor, input_count };

  /// `rows` and `columns` are the last two sizes of what is differentiated.
  ConvGradient(const ConvSettings& how, int64_t its_rows, int64_t its_columns)
      : conv(how), rows(its_rows), columns(its_columns) {}

  ConvSettings conv;
  int64_t rows;
  int64_t columns;

  Settings settings() const override;
  bool takes_strides() const override { return true; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;

  /// Of the convolution itself.
  ConvShape shape(Inputs in) const;

 private:
  virtual bool is_of_x() const = 0;
  Shape result_shape(Inputs in) const;
};

struct ConvInputGradient final : ConvGradient {
  static constexpr std::string_view id = "conv2d_input_gradient";
  using ConvGradient::ConvGradient;

  std::string_view name() const override { return id; }

 private:
  bool is_of_x() const override { return true; }
};

struct ConvWeightGradient final : ConvGradient {
  static constexpr std::string_view id = "conv2d_weight_gradient";
  using ConvGradient::ConvGradient;

  std::string_view name() const override { return id; }

 private:
  bool is_of_x() const override { return false; }
};

}  // namespace sprat::ops
