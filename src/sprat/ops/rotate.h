#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

/// RoPE with no cache: turns each head of x [tokens, heads * head_size] as RotateAndStore does, or
/// the other way if `backwards`, which is its gradient.
struct Rotate final : Operator {
  static constexpr std::string_view id = "rotate";
  enum Input { x, rotations, input_count };

  explicit Rotate(int64_t size, bool other_way = false) : head_size(size), backwards(other_way) {}

  int64_t head_size;
  bool backwards;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {head_size, backwards}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

}  // namespace sprat::ops
