#include "sprat/api/layers.h"

#include <cmath>

#include "sprat/api/arguments.h"
#include "sprat/base/error.h"
#include "sprat/ops/operator.h"
#include "sprat/sprat.h"

namespace sprat::nn {

Linear::Linear(int64_t in_features, int64_t out_features, bool has_bias) {
  const double bound = 1 / std::sqrt(std::max<int64_t>(in_features, 1));
  weight = uniform_parameter({out_features, in_features}, bound);
  if (has_bias) bias = uniform_parameter({out_features}, bound);
}

Tensor Linear::forward(const Tensor& x) const { return functional::linear(x, weight, bias); }

Embedding::Embedding(int64_t count, int64_t width)
    : weight(randn({count, width}).requires_grad_()) {}

LayerNorm::LayerNorm(int64_t width, double epsilon, bool has_bias)
    : weight(ones({width}).requires_grad_()), eps(epsilon) {
  if (has_bias) bias = zeros({width}).requires_grad_();
}

Tensor LayerNorm::forward(const Tensor& x) const {
  return functional::layer_norm(x, weight, bias, eps);
}

RMSNorm::RMSNorm(int64_t width, double epsilon)
    : weight(ones({width}).requires_grad_()), eps(epsilon) {}

Tensor RMSNorm::forward(const Tensor& x) const {
  return rms_norm(as_f32(x), weight, static_cast<float>(eps));
}

Tensor Dropout::forward(const Tensor& x) const { return functional::dropout(x, p, is_training()); }

Tensor GLU::forward(const Tensor& x) const { return functional::glu(x); }

Tensor SwiGLU::forward(const Tensor& x) const { return functional::swiglu(x); }

MLP::MLP(const std::vector<int64_t>& widths, ActivationFunction between) : activation(between) {
  if (widths.size() < 2 || between == nullptr) {
    fail(Fault::argument, "an MLP needs an activation and at least two widths, not [{}]",
         join(widths));
  }
  for (size_t i = 1; i < widths.size(); ++i) layers.emplace_back(widths[i - 1], widths[i]);
}

Tensor MLP::forward(const Tensor& x) const {
  Tensor y = x;
  for (const Linear& layer : layers) y = layer(&layer == layers.data() ? y : activation(y));
  return y;
}

Layer& Sequential::operator[](int64_t index) const {
  return *layers_[checked_index(index, size(), "layer")];
}

Members Sequential::members() {
  Members all;
  for (const auto& layer : layers_) all.emplace_back(std::to_string(all.size()), *layer);
  return all;
}

Tensor Sequential::forward(const Tensor& x) const {
  Tensor y = x;
  for (const auto& layer : layers_) y = layer->forward(y);
  return y;
}

}  // namespace sprat::nn
