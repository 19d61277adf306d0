// Cutting, joining and reordering f32 matrices along their columns.
#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

/// `count` columns of x, from `first` on.
struct SliceColumns final : Operator {
  static constexpr std::string_view id = "slice_columns";
  enum Input { x, input_count };

  SliceColumns(int64_t from, int64_t how_many) : first(from), count(how_many) {}

  int64_t first;
  int64_t count;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {first, count}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// Each row of `left`, followed by that of `right`.
struct JoinColumns final : Operator {
  static constexpr std::string_view id = "join_columns";
  enum Input { left, right, input_count };

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// Element i of each row is the one that order[i] names. With `starts`, which is as for
/// GroupedLinear, `order` holds one order for each group of rows in turn.
struct GatherColumns final : Operator {
  static constexpr std::string_view id = "gather_columns";
  enum Input { x, order, starts, input_count };

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;

  static int64_t group_count(Inputs in) {
    return in[starts].present() ? in[starts].shape()[0] - 1 : 1;
  }
  /// Only on the host.
  static const int32_t* order_of_row(Inputs in, int64_t row);
};

}  // namespace sprat::ops
