#include "sprat/ops/cross_entropy.h"

#include <algorithm>
#include <cmath>

namespace sprat::ops {

std::vector<TensorType> CrossEntropy::infer(Inputs in) const {
  expect_count(in, input_count);
  const int64_t tokens = expect_tensor(in[logits], "logits", DType::f32, {any, any})[0];
  expect_tensor(in[targets], "targets", DType::i32, {tokens});
  return {{DType::f32, {tokens}}, {DType::f32, {tokens}}};
}

int64_t CrossEntropy::target_of(Inputs in, int64_t token) {
  const int32_t target = in[targets].data<int32_t>()[token];
  return target < 0 ? target : checked_index(target, in[logits].shape()[1], "target");
}

void CrossEntropy::reference(Inputs in, Outputs out) const {
  const int64_t classes = in[logits].shape()[1];
  for (int64_t token = 0; token < in[logits].shape()[0]; ++token) {
    out[0].data<float>()[token] = out[1].data<float>()[token] = 0;
    const int64_t target = target_of(in, token);
    if (target < 0) continue;
    const std::span<const float> row(in[logits].data<float>() + token * classes, classes);
    const double largest = std::ranges::max(row);
    double total = 0;
    for (const float logit : row) total += std::exp(logit - largest);
    set_element(out[0], token, largest - row[target] + std::log(total));
    set_element(out[1], token, largest + std::log(total));
  }
}

std::vector<TensorType> CrossEntropyBackward::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[logits], "logits", DType::f32, {any, any});
  expect_tensor(in[targets], "targets", DType::i32, {shape[0]});
  expect_tensor(in[log_sum_exp], "log_sum_exp", DType::f32, {shape[0]});
  expect_tensor(in[gradient], "the gradient", DType::f32, {shape[0]});
  return {{DType::f32, shape}};
}

void CrossEntropyBackward::reference(Inputs in, Outputs out) const {
  const int64_t classes = in[logits].shape()[1];
  for (int64_t at = 0; at < out[0].shape().count(); ++at) {
    const int64_t token = at / classes;
    const int64_t target = CrossEntropy::target_of(in, token);
    const double share =
        std::exp(double{in[logits].data<float>()[at]} - in[log_sum_exp].data<float>()[token]);
    const double slope = target < 0 ? 0 : share - (at % classes == target ? 1 : 0);
    out[0].data<float>()[at] = static_cast<float>(slope * in[gradient].data<float>()[token]);
  }
}

std::vector<TensorType> BinaryCrossEntropy::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[logits], "logits", DType::f32, {any, any});
  expect_tensor(in[targets], "targets", DType::f32, {shape[0], shape[1]});
  return {{DType::f32, shape}};
}

void BinaryCrossEntropy::reference(Inputs in, Outputs out) const {
  for (int64_t i = 0; i < out[0].shape().count(); ++i) {
    const double logit = in[logits].data<float>()[i];
    const double linear = std::max(logit, 0.0) - logit * in[targets].data<float>()[i];
    out[0].data<float>()[i] = static_cast<float>(linear + std::log1p(std::exp(-std::abs(logit))));
  }
}

}  // namespace sprat::ops
