// The general operators, from which the public functions of tensors are composed.
#pragma once

#include "sprat/ops/general_functions.h"
#include "sprat/ops/operator.h"

namespace sprat::ops {

/// A function of each element of an f32 tensor of any shape.
struct Unary final : Operator {
  static constexpr std::string_view id = "unary";
  enum Input { x, input_count };
  using Function = UnaryFunction;

  explicit Unary(Function applied, float of_power = 0) : function(applied), exponent(of_power) {}

  Function function;
  float exponent;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {static_cast<int>(function), setting(exponent)}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// A function of each pair of elements of two f32 tensors, which broadcast. A comparison gives 1 or
/// 0, and a NaN wins both maximum and minimum.
struct Binary final : Operator {
  static constexpr std::string_view id = "binary";
  enum Input { a, b, input_count };
  using Function = BinaryFunction;

  explicit Binary(Function applied) : function(applied) {}

  /// The definition, for one pair.
  double of(double left, double right) const;

  Function function;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {static_cast<int>(function)}; }
  bool takes_strides() const override { return true; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// From f32 [outer, count, inner] to [outer, inner]. argmax is i32, and gives the first of equals.
/// A NaN counts as the largest.
struct Reduce final : Operator {
  static constexpr std::string_view id = "reduce";
  enum Input { x, input_count };
  enum class Function { sum, max, argmax };

  explicit Reduce(Function applied) : function(applied) {}

  Function function;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {static_cast<int>(function)}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// From one of f32, f64, i32 and i8 to another, for any shape. To an integer type it rounds towards
/// zero and saturates, and NaN gives 0.
struct Convert final : Operator {
  static constexpr std::string_view id = "convert";
  enum Input { x, input_count };

  explicit Convert(DType of_output) : type(of_output) {}

  DType type;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {static_cast<int>(type)}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// The shape that both broadcast to. Throws if there is none.
Shape broadcast_shape(const Shape& a, const Shape& b);

/// Short names for the calls.
Tensor unary(Unary::Function function, const Tensor& x, float exponent = 0);
Tensor binary(Binary::Function function, const Tensor& a, const Tensor& b);
Tensor binary(Binary::Function function, const Tensor& a, float b);

}  // namespace sprat::ops
