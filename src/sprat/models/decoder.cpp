#include "sprat/models/decoder.h"

#include "sprat/backends/builtins.h"
#include "sprat/nn/functional.h"
#include "sprat/ops/linear.h"
#include "sprat/ops/rotations.h"

namespace sprat {
namespace {

void keep_rows(const Tensor& wanted, std::initializer_list<Tensor*> tensors) {
  for (Tensor* tensor : tensors) {
    if (tensor->defined()) *tensor = nn::take_rows(*tensor, wanted);
  }
}

}  // namespace

Decoder::Decoder(DecoderSpec spec, WeightSource& source)
    : spec_(std::move(spec)), output_norm_(spec_.norm, source, "norm", spec_.width) {
  register_builtins();
  const int64_t width = spec_.width;
  embedding_ = source.matrix("embed_tokens.weight", spec_.vocabulary, width, Sensitivity::normal);
  if (spec_.learned_positions) {
    position_embedding_ =
        source.matrix("embed_positions.weight", spec_.context, width, Sensitivity::exact);
  }
  if (spec_.normalises_embedding) embedding_norm_ = {spec_.norm, width};
  if (spec_.layer_inputs) {
    layer_inputs_.emplace(*spec_.layer_inputs, source, std::ssize(spec_.layers), width);
  }
  for (const RopeSpec& rope : spec_.ropes) {
    rope_frequencies_.emplace_back(Tensor::of(rope.frequencies), Tensor::of(rope.long_frequencies));
  }

  for (size_t i = 0; i < spec_.layers.size(); ++i) {
    if (layers_.emplace_back(spec_, spec_.layers[i], i, source).cache_owner() == i)
      last_writer_ = i;
  }
  output_ = spec_.tied
                ? embedding_
                : source.matrix("lm_head.weight", spec_.vocabulary, width, Sensitivity::normal);
  if (spec_.draft_layer) load_draft_head(source);
}

void Decoder::load_draft_head(WeightSource& source) {
  const std::string name = layer_name(layers_.size()) + ".draft";
  const auto norm = [&](const char* part) {
    return nn::Norm(spec_.norm, source, name + part, spec_.width);
  };
  draft_head_ = {
      .embedding_norm = norm(".pre_fc_norm_embedding"),
      .hidden_norm = norm(".pre_fc_norm_hidden"),
      .input = {source, name + ".fc", spec_.width, 2 * spec_.width},
      .layer = {spec_, *spec_.draft_layer, layers_.size(), source},
      .output_norm = source.has(name + ".norm.weight") ? norm(".norm") : output_norm_,
  };
}

int64_t Decoder::step_bytes() const {
  int64_t bytes = output_.bytes() + (layer_inputs_ ? layer_inputs_->bytes() : 0);
  for (const DecoderLayer& layer : layers_) bytes += layer.bytes();
  return bytes;
}

int64_t Decoder::draft_bytes() const {
  return draft_head_->input.bytes() + draft_head_->layer.bytes() + output_.bytes();
}

Tensor Decoder::embed(const Tensor& tokens) const {
  return embedding_norm_(nn::scaled(nn::take_rows(embedding_, tokens), spec_.embedding_scale));
}

std::vector<Tensor> Decoder::rotations(const Batch& batch) const {
  std::vector<Tensor> tables;
  for (const RopeSpec& rope : spec_.ropes) {
    const auto& [usual, stretched] = rope_frequencies_[tables.size()];
    const bool is_long = !rope.long_frequencies.empty() && batch.context > rope.original_context;
    tables.push_back(
        call(ops::Rotations(rope.magnitude), {batch.positions, is_long ? stretched : usual})[0]);
  }
  return tables;
}

Tensor Decoder::logits(const Tensor& hidden) const {
  const ops::Linear product(Activation::none, spec_.output_outliers);
  const Tensor plain =
      nn::scaled(call(product, {hidden, output_, Operand()})[0], spec_.logit_scale);
  return spec_.logit_cap != 0 ? call(ops::SoftCap(spec_.logit_cap), {plain})[0] : plain;
}

Decoder::Output Decoder::operator()(const Batch& whole) const {
  Batch batch = whole;
  nn::Residual stream = {.sum = embed(batch.tokens)};
  Tensor inputs = layer_inputs_ ? (*layer_inputs_)(batch.tokens, stream.sum) : Tensor();
  if (spec_.learned_positions) stream.addend = nn::take_rows(position_embedding_, batch.positions);
  std::vector<Tensor> tables = rotations(batch);

  for (size_t i = 0; i < layers_.size(); ++i) {
    const DecoderLayer& layer = layers_[i];
    layer.mix(stream, {batch, tables, batch.caches->storage.layer(layer.cache_owner())});
    if (i == last_writer_ && !batch.keeps_hidden) {
      // Nothing more is cached, so only the tokens that need logits go on.
      keep_rows(batch.wanted,
                {&stream.sum, &stream.addend, &inputs, &batch.positions, &batch.sequences});
      for (Tensor& table : tables) keep_rows(batch.wanted, {&table});
    }
    layer.feed(stream, inputs);
  }
  const Tensor hidden = output_norm_(stream);
  return {logits(batch.keeps_hidden ? nn::take_rows(hidden, batch.wanted) : hidden), hidden};
}

Decoder::Output Decoder::draft(const Batch& batch, const Tensor& previous_hidden) const {
  const DraftHead& head = draft_head_.value();
  nn::Residual stream = {.sum =
                             head.input(nn::join_columns(head.embedding_norm(embed(batch.tokens)),
                                                         head.hidden_norm(previous_hidden)))};
  head.layer.mix(stream, {batch, rotations(batch), batch.caches->storage.layer(0)});
  keep_rows(batch.wanted, {&stream.sum, &stream.addend});
  head.layer.feed(stream, {});
  const Tensor hidden = head.output_norm(stream);
  return {logits(hidden), hidden};
}

}  // namespace sprat
