#include "sprat/ops/updates.h"

#include <cmath>

namespace sprat::ops {

std::vector<TensorType> SgdUpdate::infer(Inputs in) const {
  expect_count(in, input_count);
  const int64_t count = expect_tensor(in[parameter], "the parameter", DType::f32, {any})[0];
  expect_tensor(in[gradient], "the gradient", DType::f32, {count});
  if (in[velocity].present()) expect_tensor(in[velocity], "velocity", DType::f32, {count});
  expect_tensor(in[scalars], "scalars", DType::f32, {scalar_count});
  return {};
}

void SgdUpdate::reference(Inputs in, Outputs) const {
  const std::vector<double> given = elements_of(in[scalars].tensor());
  for (int64_t i = 0; i < in[parameter].shape()[0]; ++i) {
    float& value = in[parameter].data<float>()[i];
    double pull = in[gradient].data<float>()[i] + given[weight_decay] * value;
    if (in[velocity].present()) {
      pull += given[momentum] * in[velocity].data<float>()[i];
      in[velocity].data<float>()[i] = static_cast<float>(pull);
    }
    value = static_cast<float>(value - given[rate] * pull);
  }
}

std::vector<TensorType> AdamWUpdate::infer(Inputs in) const {
  expect_count(in, input_count);
  const int64_t count = expect_tensor(in[parameter], "the parameter", DType::f32, {any})[0];
  expect_tensor(in[gradient], "the gradient", DType::f32, {count});
  expect_tensor(in[mean], "mean", DType::f32, {count});
  expect_tensor(in[square], "square", DType::f32, {count});
  expect_tensor(in[scalars], "scalars", DType::f32, {scalar_count});
  return {};
}

void AdamWUpdate::reference(Inputs in, Outputs) const {
  const std::vector<double> given = elements_of(in[scalars].tensor());
  for (int64_t i = 0; i < in[parameter].shape()[0]; ++i) {
    const auto at = [&](Input input) -> float& { return in[input].data<float>()[i]; };
    const double pull = at(gradient);
    const double first = at(mean) + given[mean_share] * (pull - at(mean));
    const double second = at(square) + given[square_share] * (pull * pull - at(square));
    const double change = first / (std::sqrt(second) * given[root_scale] + given[epsilon]);
    at(mean) = static_cast<float>(first);
    at(square) = static_cast<float>(second);
    at(parameter) = static_cast<float>(given[kept] * at(parameter) - given[step] * change);
  }
}

std::vector<TensorType> SumSquares::infer(Inputs in) const {
  expect_count(in, input_count);
  expect_tensor(in[x], "x", DType::f32, {any});
  return {{DType::f32, {1}}};
}

void SumSquares::reference(Inputs in, Outputs out) const {
  double sum = 0;
  for (const double value : elements_of(in[x].tensor())) sum += value * value;
  set_element(out[0], 0, sum);
}

}  // namespace sprat::ops
