#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

/// The rows of `table` that `indices` names. Those of a weight come as f32: an embedding lookup.
struct TakeRows final : Operator {
  static constexpr std::string_view id = "take_rows";
  enum Input { table, indices, input_count };

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
