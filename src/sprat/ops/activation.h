#pragma once

namespace sprat {

enum class Activation {
  none,
  silu,
  gelu_tanh,  ///< GELU in its tanh approximation
  sigmoid,
  /// gpt-oss's: g * sigmoid(1.702 g) for g = min(x, limit). As a gate it also clamps what it
  /// multiplies to within the limit, and adds 1 to that.
  clamped_swish,
  gelu,  ///< exact, by the error function
};

inline constexpr Activation all_activations[] = {Activation::none,          Activation::silu,
                                                 Activation::gelu_tanh,     Activation::sigmoid,
                                                 Activation::clamped_swish, Activation::gelu};

inline constexpr float clamped_swish_limit = 7;
inline constexpr float clamped_swish_slope = 1.702F;

/// The reference definitions.
double activate(Activation activation, double x);
double gated(Activation activation, double gate, double value);

}  // namespace sprat
