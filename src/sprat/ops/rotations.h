#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

/// RoPE's table [tokens, 2, pairs]: the cosines, then the sines, of position * frequency, times
/// `magnitude`. The angle is rounded to f32 first, as it was when the models were trained.
struct Rotations final : Operator {
  static constexpr std::string_view id = "rotations";
  enum Input { positions, frequencies, input_count };

  explicit Rotations(float of_all = 1) : magnitude(of_all) {}

  float magnitude;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {setting(magnitude)}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
