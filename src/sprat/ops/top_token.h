#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

/// The index of the largest in each row of logits [rows, vocabulary], as i32 [rows]. Ties go to the
/// lower index. A row that holds a NaN or an infinity gives `not_finite`.
struct TopToken final : Operator {
  static constexpr std::string_view id = "top_token";
  enum Input { logits, input_count };
  static constexpr int32_t not_finite = -1;

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
