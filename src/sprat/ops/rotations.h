#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

/// RoPE's table [tokens, 2, pairs]: the cosines, then the sines, of position * frequency. The
/// angle is rounded to f32 first, as it was when the models were trained.
struct Rotations final : Operator {
  static constexpr std::string_view id = "rotations";
  enum Input { positions, frequencies, input_count };

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
