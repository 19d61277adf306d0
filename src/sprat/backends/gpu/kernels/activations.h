// As ops/activation.h defines them.
#pragma once

#include "sprat/backends/gpu/prelude/prelude.h"
#include "sprat/ops/activation.h"

namespace sprat::gpu {

SPRAT_DEVICE float sigmoid(float x) { return reciprocal(1 + power_of_two(-log2_e * x)); }

SPRAT_DEVICE float activated(Activation activation, float x) {
  switch (activation) {
    case Activation::silu: return x * sigmoid(x);
    case Activation::gelu_tanh: return x * sigmoid(1.5957691216F * (x + 0.044715F * x * x * x));
    case Activation::gelu: return x / 2 * erfcf(-0.70710678119F * x);
    case Activation::sigmoid: return sigmoid(x);
    case Activation::clamped_swish:
      x = x > clamped_swish_limit ? clamped_swish_limit : x;
      return x * sigmoid(clamped_swish_slope * x);
    default: return x;
  }
}

SPRAT_DEVICE float gated_by(Activation activation, float gate, float value) {
  if (activation == Activation::clamped_swish) {
    value =
        (fabsf(value) > clamped_swish_limit ? copysignf(clamped_swish_limit, value) : value) + 1;
  }
  return activated(activation, gate) * value;
}

}  // namespace sprat::gpu
