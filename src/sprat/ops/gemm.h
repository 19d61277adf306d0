#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

/// alpha * a · b + beta * c + bias, for a [..., rows, depth] and b [..., depth, columns], whose
/// leading dimensions broadcast. `c` and `bias` are optional, and broadcast to the result; `c` is
/// not read if beta is 0. Each may be of any float type, and transposes are strides.
struct Gemm final : Operator {
  static constexpr std::string_view id = "gemm";
  enum Input { a, b, c, bias, input_count };

  explicit Gemm(DType of_output, float of_product = 1, float of_c = 1)
      : type(of_output), alpha(of_product), beta(of_c) {}

  DType type;
  float alpha;
  float beta;

  std::string_view name() const override { return id; }
  Settings settings() const override {
    return {static_cast<int>(type), setting(alpha), setting(beta)};
  }
  bool takes_strides() const override { return true; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;

  /// The inputs, with the leading dimensions of the result. Those that do not count are undefined.
  std::array<Tensor, input_count> expanded(Inputs in, const Shape& result) const;
};

}  // namespace sprat::ops
