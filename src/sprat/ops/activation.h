#pragma once

namespace sprat {

enum class Activation {
  none,
  silu,
  gelu_tanh,  ///< GELU in its tanh approximation
};

/// The reference definition.
double activate(Activation activation, double x);

}  // namespace sprat
