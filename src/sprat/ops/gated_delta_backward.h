#pragma once

#include "sprat/ops/recurrent.h"

namespace sprat::ops {

/// From GatedDelta's inputs, with `states` as they were before it ran, and the gradient of its
/// result, the gradients of x, a and b.
struct GatedDeltaBackward final : Operator {
  static constexpr std::string_view id = "gated_delta_backward";
  enum Input { gradient = GatedDelta::input_count, input_count };
  enum Output { of_x, of_a, of_b };

  explicit GatedDeltaBackward(const DeltaShape& heads) : forward(heads) {}

  GatedDelta forward;

  std::string_view name() const override { return id; }
  Settings settings() const override { return forward.settings(); }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;

  /// The state [key_size, value_size] that one head has before a run.
  std::vector<float> first_state(Inputs in, StateRun run, int64_t head) const;
  /// Writes the gradients of one element of a and of b, from those of log α and of β.
  void set_gate_gradients(Inputs in, Outputs out, int64_t token, int64_t head, double of_log_alpha,
                          double of_beta) const;
};

}  // namespace sprat::ops
