// The activations that a convolution can apply as it writes. Kernels include this, so its function
// is static.
#pragma once

namespace sprat {

enum class Rectifier { none, relu, relu6, hardsigmoid, hardswish };

/// As in PyTorch, for a number or a register of them. A NaN stays one.
template <class Value>
static constexpr Value rectified(Rectifier rectifier, Value x) {
  const Value zero = {};
  const Value six = zero + 6;
  if (rectifier == Rectifier::none) return x;
  if (rectifier == Rectifier::relu) return x < zero ? zero : x;
  Value ramp = rectifier == Rectifier::relu6 ? x : x + 3;
  ramp = ramp < zero ? zero : ramp;
  ramp = ramp > six ? six : ramp;
  if (rectifier == Rectifier::relu6) return ramp;
  return (rectifier == Rectifier::hardswish ? x * ramp : ramp) / six;
}

}  // namespace sprat
