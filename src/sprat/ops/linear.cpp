#include "sprat/ops/linear.h"

#include <algorithm>

namespace sprat::ops {
namespace {

std::vector<double> affine(const Tensor& x, const Weight& weight, const float* bias) {
  const int64_t tokens = x.shape()[0];
  std::vector<double> result(tokens * weight.rows());
  std::vector<float> values(weight.columns());
  for (int64_t row = 0; row < weight.rows(); ++row) {
    weight.read_row(row, values.data());
    for (int64_t token = 0; token < tokens; ++token) {
      const float* input = x.data<float>() + token * weight.columns();
      double sum = bias != nullptr ? bias[row] : 0;
      for (int64_t i = 0; i < weight.columns(); ++i) sum += double{input[i]} * values[i];
      result[token * weight.rows() + row] = sum;
    }
  }
  return result;
}

}  // namespace

std::vector<TensorType> Linear::infer(Inputs in) const {
  expect_count(in, 1 + 2 * std::max<size_t>(1, in.size() / 2));
  const Shape& input = expect_tensor(in[x], "x", DType::f32, {any, any});
  std::vector<TensorType> outputs;
  for (size_t i = first_weight; i < in.size(); i += 2) {
    const int64_t width = expect_weight(in[i], "weight", {any, input[1]})[0];
    if (in[i + 1].present()) expect_tensor(in[i + 1], "bias", DType::f32, {width});
    outputs.push_back({DType::f32, {input[0], width}});
  }
  return outputs;
}

void Linear::reference(Inputs in, Outputs out) const {
  for (size_t pair = 0; pair < out.size(); ++pair) {
    const auto sums = affine(in[x].tensor(), in[first_weight + 2 * pair].weight(),
                             in[first_bias + 2 * pair].data<float>());
    for (size_t i = 0; i < sums.size(); ++i) {
      out[pair].data<float>()[i] = static_cast<float>(activate(activation, sums[i]));
    }
  }
}

std::vector<TensorType> GatedLinear::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& input = expect_tensor(in[x], "x", DType::f32, {any, any});
  const int64_t width = expect_weight(in[gate], "gate", {any, input[1]})[0];
  expect_weight(in[up], "up", {width, input[1]});
  for (const Input bias : {gate_bias, up_bias}) {
    if (in[bias].present()) expect_tensor(in[bias], "bias", DType::f32, {width});
  }
  return {{DType::f32, {input[0], width}}};
}

void GatedLinear::reference(Inputs in, Outputs out) const {
  const auto gates = affine(in[x].tensor(), in[gate].weight(), in[gate_bias].data<float>());
  const auto ups = affine(in[x].tensor(), in[up].weight(), in[up_bias].data<float>());
  for (size_t i = 0; i < gates.size(); ++i) {
    out[0].data<float>()[i] = static_cast<float>(gated(activation, gates[i], ups[i]));
  }
}

}  // namespace sprat::ops
