#include "sprat/models/decoder_layer.h"

#include "sprat/nn/functional.h"

namespace sprat {

DecoderLayer::DecoderLayer(const DecoderSpec& model, const LayerSpec& spec, size_t index,
                           WeightSource& source)
    : is_parallel_(model.block != Block::sequential),
      cache_owner_(spec.attention() ? spec.attention()->borrows_from.value_or(index) : index) {
  const std::string name = layer_name(index);
  const auto norm = [&](const std::optional<nn::NormSpec>& kind, const char* part) {
    return kind ? nn::Norm(*kind, source, name + part, model.width) : nn::Norm();
  };
  const auto build = [&]<class Base>(std::shared_ptr<const Base>& module, const auto& choice) {
    const auto make = [&]<class Spec>(const Spec& part) {
      module = std::make_shared<typename Spec::Module>(part, source, name, model.width);
    };
    std::visit(make, choice);
  };

  const bool shares_norm = model.block == Block::parallel_under_one_norm;
  mixer_norm_ = norm(model.norm, shares_norm ? ".shared_layernorm" : ".input_layernorm");
  build(mixer_, spec.mixer);
  mixer_output_norm_ = norm(model.output_norms, ".attention_output_norm");
  feed_forward_norm_ = shares_norm ? mixer_norm_ : norm(model.norm, ".post_attention_layernorm");
  build(feed_forward_, spec.feed_forward);
  feed_forward_output_norm_ = norm(model.output_norms, ".mlp_output_norm");

  if (model.layer_inputs)
    input_gate_.emplace(*model.layer_inputs, source, name, index, model.width);
  if (model.layer_scalars) {
    std::vector<float> scalar;
    source.vector(name + ".layer_scalar", 1).copy_to_host(scalar);
    scalar_ = scalar.front();
  }
}

void DecoderLayer::mix(nn::Residual& stream, const nn::Step& step) const {
  const Tensor x = mixer_norm_(stream);
  stream.addend = mixer_output_norm_((*mixer_)(x, step));
}

void DecoderLayer::feed(nn::Residual& stream, const Tensor& layer_inputs,
                        const nn::UsedAdapters& adapters) const {
  // The mixer's output is still the addend, so the sum is the layer's input.
  const Tensor x = is_parallel_ ? feed_forward_norm_(stream.sum) : feed_forward_norm_(stream);
  if (is_parallel_) stream.sum = nn::add(stream.sum, stream.addend);
  stream.addend = feed_forward_output_norm_((*feed_forward_)(x, stream.sum, adapters));
  if (input_gate_) {
    stream.sum = nn::add(stream.sum, stream.addend);
    stream.addend = (*input_gate_)(stream.sum, layer_inputs, adapters);
  }
  if (scalar_ != 1) stream = {.sum = nn::add(stream.sum, stream.addend, scalar_)};
}

int64_t DecoderLayer::bytes() const {
  return mixer_->bytes() + feed_forward_->bytes() + (input_gate_ ? input_gate_->bytes() : 0);
}

}  // namespace sprat
