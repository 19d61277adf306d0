// The steps of optimisers (api/optim.h), in place on f32 vectors of one length. What changes from
// step to step is in the f32 vector `scalars`, in the order of each operator's enum.
#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

/// With g = gradient + weight_decay * parameter:
///
///     velocity ← momentum * velocity + g;  parameter ← parameter − rate * velocity
///
/// If there is no `velocity`, g stands in for it.
struct SgdUpdate final : Operator {
  static constexpr std::string_view id = "sgd";
  enum Input { parameter, gradient, velocity, scalars, input_count };
  enum Scalar { rate, weight_decay, momentum, scalar_count };

  std::string_view name() const override { return id; }
  bool writes(size_t input) const override { return input == parameter || input == velocity; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

///     mean ← mean + mean_share * (gradient − mean)
///     square ← square + square_share * (gradient² − square)
///     parameter ← kept * parameter − step * mean / (√square * root_scale + epsilon)
struct AdamWUpdate final : Operator {
  static constexpr std::string_view id = "adamw";
  enum Input { parameter, gradient, mean, square, scalars, input_count };
  enum Scalar { mean_share, square_share, kept, step, root_scale, epsilon, scalar_count };

  std::string_view name() const override { return id; }
  bool writes(size_t input) const override { return input != gradient && input != scalars; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// The sum of the squares of a vector's elements, as [1].
struct SumSquares final : Operator {
  static constexpr std::string_view id = "sum_squares";
  enum Input { x, input_count };

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
