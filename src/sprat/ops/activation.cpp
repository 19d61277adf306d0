#include "sprat/ops/activation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sprat {

double activate(Activation activation, double x) {
  switch (activation) {
    case Activation::silu: return x / (1 + std::exp(-x));
    case Activation::gelu_tanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Activation::gelu: return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case Activation::sigmoid: return 1 / (1 + std::exp(-x));
    case Activation::clamped_swish:
      x = std::min<double>(x, clamped_swish_limit);
      return x / (1 + std::exp(-clamped_swish_slope * x));
    default: return x;
  }
}

double gated(Activation activation, double gate, double value) {
  if (activation == Activation::clamped_swish) {
    value = std::clamp<double>(value, -clamped_swish_limit, clamped_swish_limit) + 1;
  }
  return activate(activation, gate) * value;
}

}  // namespace sprat
