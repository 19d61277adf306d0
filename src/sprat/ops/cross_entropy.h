// Losses before their reduction (api/losses.h). All floats are f32.
#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

/// For logits [tokens, classes] and i32 `targets` [tokens], each token's -log
/// softmax(logits)[target] and its log-sum-exp. Both are 0 where the target is negative.
struct CrossEntropy final : Operator {
  static constexpr std::string_view id = "cross_entropy";
  enum Input { logits, targets, input_count };

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;

  /// Negative if the token does not count. Throws if there is no such class.
  static int64_t target_of(Inputs in, int64_t token);
};

/// The gradient of the logits, from that of each token's loss.
struct CrossEntropyBackward final : Operator {
  static constexpr std::string_view id = "cross_entropy_backward";
  enum Input { logits, targets, log_sum_exp, gradient, input_count };

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// log(1 + exp(logits)) - logits * targets, for two matrices of one shape.
struct BinaryCrossEntropy final : Operator {
  static constexpr std::string_view id = "binary_cross_entropy";
  enum Input { logits, targets, input_count };

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
