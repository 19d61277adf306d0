#include "sprat/models/decoder.h"

#include "sprat/backends/builtins.h"
#include "sprat/ops/call.h"
#include "sprat/ops/linear.h"
#include "sprat/ops/rotations.h"
#include "sprat/ops/take_rows.h"

namespace sprat {
namespace {

Tensor take_rows(Operand table, const Tensor& indices) {
  return call(ops::TakeRows(), {table, indices})[0];
}

// GGUF gives Llama 3's scaling not as settings, but as a divisor for each frequency.
Tensor load_frequencies(const RopeSpec& rope, WeightSource& source) {
  std::vector<float> frequencies = rope.frequencies;
  if (source.has("rope_freqs.weight")) {
    std::vector<float> divisors;
    source.vector("rope_freqs.weight", std::ssize(frequencies)).copy_to_host(divisors);
    for (size_t i = 0; i < frequencies.size(); ++i) frequencies[i] /= divisors[i];
  }
  return Tensor::of(frequencies);
}

}  // namespace

Decoder::Decoder(DecoderSpec spec, WeightSource& source)
    : spec_(std::move(spec)), output_norm_(spec_.norm, source, "norm", spec_.width) {
  register_builtins();
  const int64_t width = spec_.width;
  embedding_ = source.matrix("embed_tokens.weight", spec_.vocabulary, width, Sensitivity::high);
  if (spec_.learned_positions) {
    position_embedding_ =
        source.matrix("embed_positions.weight", spec_.context, width, Sensitivity::exact);
  }
  if (spec_.rope) rope_frequencies_ = load_frequencies(*spec_.rope, source);

  for (const LayerSpec& layer : spec_.layers) {
    const std::string name = "layers." + std::to_string(layers_.size());
    layers_.push_back({{spec_.norm, source, name + ".input_layernorm", width},
                       {layer.attention, source, name + ".self_attn", width},
                       {spec_.norm, source, name + ".post_attention_layernorm", width},
                       {layer.mlp, source, name + ".mlp", width}});
  }
  output_ = spec_.tied
                ? embedding_
                : source.matrix("lm_head.weight", spec_.vocabulary, width, Sensitivity::high);
}

int64_t Decoder::step_bytes() const {
  int64_t bytes = output_.bytes();
  for (const Layer& layer : layers_) bytes += layer.attention.bytes() + layer.mlp.bytes();
  return bytes;
}

Tensor Decoder::operator()(const Batch& batch) const {
  nn::Residual stream = {.sum = take_rows(embedding_, batch.tokens)};
  if (spec_.learned_positions) stream.addend = take_rows(position_embedding_, batch.positions);
  Tensor rotations;
  if (spec_.rope) rotations = call(ops::Rotations(), {batch.positions, rope_frequencies_})[0];

  for (size_t i = 0; i < layers_.size(); ++i) {
    const Layer& layer = layers_[i];
    stream.addend = layer.attention(layer.attention_norm(stream), rotations, batch, i);
    if (i + 1 == layers_.size()) {
      // Tokens no longer affect one another, so only those that need logits go on.
      stream = {take_rows(stream.sum, batch.wanted), take_rows(stream.addend, batch.wanted)};
    }
    stream.addend = layer.mlp(layer.mlp_norm(stream));
  }
  return call(ops::Linear(Activation::none, spec_.output_outliers),
              {output_norm_(stream), output_, Operand()})[0];
}

}  // namespace sprat
