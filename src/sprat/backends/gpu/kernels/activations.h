// As ops/activation.h defines them.
#pragma once

#include "sprat/backends/gpu/prelude/prelude.h"
#include "sprat/ops/activation.h"

namespace sprat::gpu {

inline constexpr float gelu_scale = 1.5957691216F;
inline constexpr float gelu_cubic = 0.044715F;

SPRAT_DEVICE float sigmoid(float x) { return reciprocal(1 + power_of_two(-log2_e * x)); }
SPRAT_DEVICE float softplus(float x) { return fmaxf(x, 0) + log1pf(expf(-fabsf(x))); }
/// The share of the normal distribution that lies below x.
SPRAT_DEVICE float normal_share(float x) { return erfcf(-0.70710678119F * x) / 2; }

SPRAT_DEVICE float activated(Activation activation, float x) {
  switch (activation) {
    case Activation::silu: return x * sigmoid(x);
    case Activation::gelu_tanh: return x * sigmoid(gelu_scale * (x + gelu_cubic * x * x * x));
    case Activation::gelu: return x * normal_share(x);
    case Activation::sigmoid: return sigmoid(x);
    case Activation::clamped_swish:
      x = x > clamped_swish_limit ? clamped_swish_limit : x;
      return x * sigmoid(clamped_swish_slope * x);
    default: return x;
  }
}

/// The derivative of activated().
SPRAT_DEVICE float slope_of(Activation activation, float x) {
  // Of x * sigmoid(y), where `stretch` is x times the derivative of y.
  const auto swish = [](float y, float stretch) {
    return sigmoid(y) * (1 + stretch * sigmoid(-y));
  };
  switch (activation) {
    case Activation::silu: return swish(x, x);
    case Activation::gelu_tanh:
      return swish(gelu_scale * (x + gelu_cubic * x * x * x),
                   gelu_scale * (x + 3 * gelu_cubic * x * x * x));
    case Activation::gelu: return normal_share(x) + 0.3989422804F * x * expf(-x * x / 2);
    case Activation::sigmoid: return sigmoid(x) * sigmoid(-x);
    case Activation::clamped_swish:
      return x > clamped_swish_limit ? 0 : swish(clamped_swish_slope * x, clamped_swish_slope * x);
    default: return 1;
  }
}

/// What an activation multiplies, as a gate for `value`.
SPRAT_DEVICE float gated_factor(Activation activation, float value) {
  if (activation != Activation::clamped_swish) return value;
  return (fabsf(value) > clamped_swish_limit ? copysignf(clamped_swish_limit, value) : value) + 1;
}

SPRAT_DEVICE float gated_by(Activation activation, float gate, float value) {
  return activated(activation, gate) * gated_factor(activation, value);
}

}  // namespace sprat::gpu
