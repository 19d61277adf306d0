#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

/// Zeroes each element of the f32 matrix x with probability `rate`, and divides the others by
/// 1 - rate. An element's fate depends only on its position and on `seed`, an i32 vector of any
/// length, such as {run, step, layer}. So the operator is its own gradient. Positions count from
/// `first_position`, and wrap at 32 bits.
struct Dropout final : Operator {
  static constexpr std::string_view id = "dropout";
  enum Input { x, seed, input_count };

  explicit Dropout(float probability, uint32_t first = 0)
      : rate(probability), first_position(first) {}

  float rate;
  uint32_t first_position;

  std::string_view name() const override { return id; }
  Settings settings() const override { return {setting(rate), first_position}; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;

  /// The two keys that the seed gives. Only on the host.
  static std::array<uint32_t, 2> keys(Inputs in);
  /// An element is dropped if its 32 random bits are below this.
  uint32_t threshold() const { return static_cast<uint32_t>(0x1p32 * rate); }
};

}  // namespace sprat::ops
