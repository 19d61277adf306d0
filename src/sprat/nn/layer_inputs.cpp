#include "sprat/nn/layer_inputs.h"

#include <cmath>
#include <numbers>

#include "sprat/nn/functional.h"

namespace sprat::nn {

LayerInputs::LayerInputs(const LayerInputsSpec& spec, WeightSource& source, int64_t layers,
                         int64_t width)
    : size_(spec.size),
      table_(source.matrix("embed_tokens_per_layer.weight", spec.vocabulary, layers * size_,
                           Sensitivity::lookup)),
      projection_(source, "per_layer_model_projection", layers * size_, width, false,
                  Sensitivity::exact),
      norm_(spec.norm, source, "per_layer_projection_norm", size_) {}

Tensor LayerInputs::operator()(const Tensor& tokens, const Tensor& embedded,
                               const UsedAdapters& adapters) const {
  const auto root = [](int64_t size) { return std::sqrt(static_cast<float>(size)); };
  const Tensor projected =
      norm_(scaled(projection_(embedded, adapters), 1 / root(embedded.shape()[1])));
  return add(projected, scaled(take_rows(table_, tokens), root(size_)),
             1 / std::numbers::sqrt2_v<float>);
}

LayerInputGate::LayerInputGate(const LayerInputsSpec& spec, WeightSource& source,
                               const std::string& layer, int64_t index, int64_t width)
    : size_(spec.size),
      index_(index),
      gate_(source, layer + ".per_layer_input_gate", size_, width),
      projection_(source, layer + ".per_layer_projection", width, size_),
      norm_(spec.norm, source, layer + ".post_per_layer_input_norm", width) {}

Tensor LayerInputGate::operator()(const Tensor& stream, const Tensor& all_inputs,
                                  const UsedAdapters& adapters) const {
  const Tensor own = call(ops::SliceColumns(index_ * size_, size_), {all_inputs})[0];
  return norm_(projection_(gate(Activation::gelu_tanh, gate_(stream, adapters), own), adapters));
}

}  // namespace sprat::nn
