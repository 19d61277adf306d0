// The gradients of looking things up: each f32 element is added to the place that it came from.
#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

/// A matrix of `rows` rows, each the sum, in order, of the rows of x whose index names it. Negative
/// indices are skipped.
struct ScatterRows final : Operator {
  static constexpr std::string_view id = "scatter_rows";
  enum Input { x, indices, input_count };

  explicit ScatterRows(int64_t of_result) : rows(of_result) {}

  int64_t rows;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {rows}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// Element i of each row is added to column order[i]. The inputs are as for GatherColumns.
struct ScatterColumns final : Operator {
  static constexpr std::string_view id = "scatter_columns";
  enum Input { x, order, starts, input_count };

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
