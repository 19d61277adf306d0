#include "sprat/ops/elementwise_backward.h"

#include <cmath>
#include <numbers>

namespace sprat::ops {
namespace {

double slope_of(Activation activation, double x) {
  const auto swish_slope = [](double y) {
    const double share = activate(Activation::sigmoid, y);
    return share + y * share * (1 - share);
  };
  switch (activation) {
    case Activation::silu: return swish_slope(x);
    case Activation::gelu_tanh: {
      const double root = std::sqrt(2 / std::numbers::pi);
      const double t = std::tanh(root * (x + 0.044715 * x * x * x));
      return (1 + t) / 2 + x / 2 * (1 - t * t) * root * (1 + 3 * 0.044715 * x * x);
    }
    case Activation::gelu:
      return std::erfc(-x / std::numbers::sqrt2) / 2 +
             x * std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
    case Activation::sigmoid: return activate(activation, x) * activate(activation, -x);
    case Activation::clamped_swish:
      return x > clamped_swish_limit ? 0 : swish_slope(clamped_swish_slope * x);
    default: return 1;
  }
}

}  // namespace

std::vector<TensorType> GateBackward::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[gates], "gates", DType::f32, {any, any});
  expect_tensor(in[gradient], "the gradient", DType::f32, {shape[0], shape[1]});
  if (!in[values].present()) return {{DType::f32, shape}};
  expect_tensor(in[values], "values", DType::f32, {shape[0], shape[1]});
  return {{DType::f32, shape}, {DType::f32, shape}};
}

void GateBackward::reference(Inputs in, Outputs out) const {
  const bool clamps = activation == Activation::clamped_swish;
  for (int64_t i = 0; i < out[0].shape().count(); ++i) {
    const double gate = in[gates].data<float>()[i];
    const double upstream = in[gradient].data<float>()[i];
    double factor = 1;
    if (in[values].present()) {
      factor = in[values].data<float>()[i];
      const bool cut = clamps && std::abs(factor) > clamped_swish_limit;
      if (cut) factor = std::copysign(clamped_swish_limit, factor);
      if (clamps) factor += 1;
      set_element(out[1], i, cut ? 0 : upstream * activate(activation, gate));
    }
    set_element(out[0], i, upstream * factor * slope_of(activation, gate));
  }
}

std::vector<TensorType> LimitBackward::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[x], "x", DType::f32, {any, any});
  expect_tensor(in[gradient], "the gradient", DType::f32, {shape[0], shape[1]});
  return {{DType::f32, shape}};
}

void SoftCapBackward::reference(Inputs in, Outputs out) const {
  for (int64_t i = 0; i < out[0].shape().count(); ++i) {
    const double ratio = double{in[x].data<float>()[i]} / limit;
    set_element(out[0], i, in[gradient].data<float>()[i] * (1 - ratio * ratio));
  }
}

void ClampBackward::reference(Inputs in, Outputs out) const {
  for (int64_t i = 0; i < out[0].shape().count(); ++i) {
    const bool cut = std::abs(in[x].data<float>()[i]) > limit;
    out[0].data<float>()[i] = cut ? 0 : in[gradient].data<float>()[i];
  }
}

}  // namespace sprat::ops
