#include "sprat/ops/norm_backward.h"

#include <cmath>

namespace sprat::ops {

std::vector<TensorType> NormBackward::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[x], "x", DType::f32, {any, any});
  if (in[weight].present()) expect_tensor(in[weight], "weight", DType::f32, {shape[1]});
  expect_tensor(in[gradient], "the gradient", DType::f32, {shape[0], shape[1]});
  if (in[sum_gradient].present()) {
    expect_tensor(in[sum_gradient], "the sum's gradient", DType::f32, {shape[0], shape[1]});
  }
  return std::vector<TensorType>(for_weight ? 2 : 1, {DType::f32, shape});
}

void NormBackward::reference(Inputs in, Outputs out) const {
  const int64_t width = in[x].shape()[1];
  for (int64_t first = 0; first < in[x].shape().count(); first += width) {
    const float* upstream = in[gradient].data<float>() + first;
    std::vector<double> normal(in[x].data<float>() + first, in[x].data<float>() + first + width);
    double mean = 0;
    double variance = epsilon;
    for (const double value : normal) mean += centred ? value / width : 0;
    for (const double value : normal) variance += (value - mean) * (value - mean) / width;
    for (double& value : normal) value = (value - mean) / std::sqrt(variance);

    std::vector<double> pull(upstream, upstream + width);
    double mean_pull = 0;
    double pull_along = 0;
    for (int64_t i = 0; i < width; ++i) {
      if (in[weight].present()) pull[i] *= in[weight].data<float>()[i];
      if (centred) mean_pull += pull[i] / width;
      pull_along += pull[i] * normal[i] / width;
    }
    for (int64_t i = 0; i < width; ++i) {
      const double own = (pull[i] - mean_pull - normal[i] * pull_along) / std::sqrt(variance);
      const float* passed = in[sum_gradient].data<float>();
      set_element(out[0], first + i, own + (passed != nullptr ? passed[first + i] : 0));
      if (for_weight) set_element(out[1], first + i, upstream[i] * normal[i]);
    }
  }
}

}  // namespace sprat::ops
