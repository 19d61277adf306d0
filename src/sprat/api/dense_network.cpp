#include "sprat/api/dense_network.h"

#include <algorithm>

#include "sprat/api/arguments.h"
#include "sprat/api/functional.h"
#include "sprat/base/error.h"
#include "sprat/base/json.h"

namespace sprat::nn {
namespace {

struct DenseActivation {
  std::string_view name;
  ActivationFunction apply;
  /// How many of the Linear's outputs make one of its own.
  int64_t parts = 1;
};

constexpr DenseActivation dense_activations[] = {
    {"linear", [](const Tensor& x) { return x; }},
    {"sigmoid", sigmoid},
    {"tanh", tanh},
    {"relu", relu},
    {"gelu", gelu},
    {"silu", silu},
    {"softmax", [](const Tensor& x) { return softmax(x, -1); }},
    {"glu", [](const Tensor& x) { return functional::glu(x); }, 2},
    {"swiglu", [](const Tensor& x) { return functional::swiglu(x); }, 2}};

const DenseActivation& dense_activation(std::string_view name) {
  std::vector<std::string_view> names;
  for (const DenseActivation& known : dense_activations) {
    if (known.name == name) return known;
    names.push_back(known.name);
  }
  fail(Fault::argument, "an activation should be one of {}, not {}", join(names), json_quote(name));
}

void expect_one_each(int64_t layers, size_t activations) {
  if (layers >= 1 && std::cmp_equal(layers, activations)) return;
  fail(Fault::argument,
       "a dense network needs at least one layer and an activation for each, not {} and {}",
       std::max<int64_t>(layers, 0), activations);
}

}  // namespace

DenseNetwork::DenseNetwork(const std::vector<int64_t>& widths, std::vector<std::string> activations)
    : activations_(std::move(activations)) {
  expect_one_each(std::ssize(widths) - 1, activations_.size());
  if (std::ranges::min(widths) < 1) {
    fail(Fault::argument, "every width should be at least 1, not [{}]", join(widths));
  }
  for (size_t i = 0; i < activations_.size(); ++i) {
    layers_.emplace_back(widths[i], widths[i + 1] * dense_activation(activations_[i]).parts);
  }
}

DenseNetwork::DenseNetwork(std::vector<Linear> layers, std::vector<std::string> activations)
    : layers_(std::move(layers)), activations_(std::move(activations)) {
  expect_one_each(std::ssize(layers_), activations_.size());
  for (int64_t i = 0, given = 0; const Linear& layer : layers_) {
    const Shape& shape = checked(layer.weight).shape();
    const int64_t parts = dense_activation(activations_[i]).parts;
    if (shape.rank() != 2 || shape.count() == 0 || shape[0] % parts != 0) {
      fail(Fault::argument, "layers.{}.weight should be [{}outputs, inputs], not [{}]", i,
           parts == 1 ? "" : "2 * ", join(shape.sizes()));
    }
    if (i > 0 && shape[1] != given) {
      fail(Fault::argument, "layer {} takes {} inputs, and is given {}", i, shape[1], given);
    }
    if (layer.bias.defined() && layer.bias.shape() != Shape{shape[0]}) {
      fail(Fault::argument, "layers.{}.bias should be [{}], not [{}]", i, shape[0],
           join(layer.bias.shape().sizes()));
    }
    given = shape[0] / parts;
    ++i;
  }
}

Tensor DenseNetwork::forward(const Tensor& x) const {
  Tensor y = x;
  for (size_t i = 0; i < layers_.size(); ++i) {
    y = dense_activation(activations_[i]).apply(layers_[i](y));
  }
  return y;
}

std::vector<int64_t> DenseNetwork::widths() const {
  std::vector<int64_t> all = {layers_.front().weight.size(1)};
  for (size_t i = 0; i < layers_.size(); ++i) {
    all.push_back(layers_[i].weight.size(0) / dense_activation(activations_[i]).parts);
  }
  return all;
}

}  // namespace sprat::nn
