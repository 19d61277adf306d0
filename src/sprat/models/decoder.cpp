#include "sprat/models/decoder.h"

#include <set>

#include "sprat/backends/builtins.h"
#include "sprat/nn/functional.h"
#include "sprat/ops/linear.h"
#include "sprat/ops/rotations.h"
#include "sprat/ops/tape.h"

namespace sprat {

// What the layers read besides the stream. They find it on their own device.
struct Decoder::SharedInputs {
  Batch batch;
  std::vector<Tensor> rotations;
  Tensor layer_inputs;

  SharedInputs on(Device& device) const {
    SharedInputs moved = {batch.on(device), {}, layer_inputs.on(device)};
    for (const Tensor& table : rotations) moved.rotations.push_back(table.on(device));
    return moved;
  }
};

namespace {

void keep_rows(const Tensor& wanted, std::initializer_list<Tensor*> tensors) {
  for (Tensor* tensor : tensors) {
    if (!tensor->defined() || tensor->shape()[0] == wanted.shape()[0]) continue;
    *tensor = nn::take_rows(*tensor, wanted.on(tensor->device()));
  }
}

}  // namespace

Decoder::Decoder(DecoderSpec spec, WeightSource& source, const Placement& placement)
    : spec_(std::move(spec)),
      placement_(placement),
      loaded_adapters_(source.adapter_count()),
      output_norm_(spec_.norm, source, "norm", spec_.width) {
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
    rope_frequencies_.emplace_back(Tensor::of(rope.frequencies, input_device()),
                                   Tensor::of(rope.long_frequencies, input_device()));
  }

  for (size_t i = 0; i < spec_.layers.size(); ++i) {
    if (layers_.emplace_back(spec_, spec_.layers[i], i, source).cache_owner() == i)
      last_writer_ = i;
  }
  if (spec_.tied) {
    output_.weight = embedding_;
    output_.low_rank = {source, "lm_head", spec_.vocabulary, width};
  } else {
    output_ = {source, "lm_head", spec_.vocabulary, width};
  }
  if (spec_.output_biased) output_.bias = source.vector("lm_head.bias", spec_.vocabulary);
  if (spec_.draft_layer) load_draft_head(source);
  for (int64_t i = 0; i < loaded_adapters_; ++i) {
    std::vector<float> selector(loaded_adapters_);
    selector[i] = 1;
    adapter_selectors_.push_back(nn::in_rows_of(Tensor::of(selector, input_device()), 1));
  }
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
  const Tensor rows = nn::take_rows(embedding_, tokens.on(embedding_.device()));
  return embedding_norm_(nn::scaled(rows, spec_.embedding_scale));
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

nn::UsedAdapters Decoder::used_adapters(const Batch& batch) const {
  if (loaded_adapters_ == 0) return {};
  if (batch.used_adapters.empty()) return {{.index = 0}};
  nn::UsedAdapters all;
  for (const size_t index : batch.used_adapters) {
    const bool is_alone = batch.used_adapters.size() == 1;
    all.push_back(
        {index, is_alone ? Tensor() : nn::take_rows(adapter_selectors_.at(index), batch.adapters)});
  }
  return all;
}

Tensor Decoder::logits(const Tensor& hidden, const nn::UsedAdapters& adapters) const {
  const ops::Linear product(Activation::none, spec_.output_outliers);
  const Tensor sums = call(product, {output_.gathered(hidden), output_.weight, output_.bias})[0];
  const Tensor plain =
      nn::scaled(output_.low_rank.added(sums, hidden, adapters), spec_.logit_scale);
  return spec_.logit_cap != 0 ? call(ops::SoftCap(spec_.logit_cap), {plain})[0] : plain;
}

nn::Residual Decoder::begin(SharedInputs& inputs, const nn::UsedAdapters& adapters) const {
  const Batch& batch = inputs.batch;
  nn::Residual stream = {.sum = embed(batch.tokens)};
  if (spec_.learned_positions) {
    stream.addend = nn::take_rows(position_embedding_, batch.positions).on(stream.sum.device());
  }
  inputs.rotations = rotations(batch);
  if (layer_inputs_) {
    inputs.layer_inputs = (*layer_inputs_)(batch.tokens, stream.sum.on(input_device()), adapters);
  }
  return stream;
}

Decoder::Output Decoder::operator()(const Batch& batch) const {
  SharedInputs inputs = {batch};
  nn::UsedAdapters adapters = used_adapters(batch);
  nn::Residual stream = begin(inputs, adapters);
  const auto keep_wanted_masks = [&] {
    for (nn::UsedAdapter& adapter : adapters) keep_rows(batch.wanted, {&adapter.mask});
  };
  std::optional<SharedInputs> uploaded;
  const auto inputs_on = [&](Device& device) -> const SharedInputs& {
    if (&device == &batch.tokens.device()) return inputs;
    return uploaded ? *uploaded : uploaded.emplace(inputs.on(device));
  };

  for (size_t i = 0; i < layers_.size(); ++i) {
    const DecoderLayer& layer = layers_[i];
    stream.move_to(placement_.of_layer(spec_, i));
    const CacheStorage::Layer& cache = batch.cache->layer(layer.cache_owner());
    const SharedInputs& near_cache = inputs_on(cache.device());
    layer.mix(stream, {near_cache.batch, near_cache.rotations, &cache, adapters});
    if (i == last_writer_ && !batch.keeps_hidden) {
      // Nothing more is cached, so only the tokens that need logits go on.
      keep_rows(batch.wanted, {&stream.sum, &stream.addend, &inputs.layer_inputs,
                               &inputs.batch.positions, &inputs.batch.sequences});
      for (Tensor& table : inputs.rotations) keep_rows(batch.wanted, {&table});
      keep_wanted_masks();
      uploaded.reset();
    }
    layer.feed(stream, layer_inputs_ ? inputs_on(stream.sum.device()).layer_inputs : Tensor(),
               adapters);
  }
  Tensor wanted = output_norm_(stream);
  const Tensor hidden = wanted;
  keep_rows(batch.wanted, {&wanted});
  keep_wanted_masks();
  return {logits(wanted, adapters), hidden};
}

Tensor Decoder::read_whole(const Batch& batch, bool recomputes) const {
  SharedInputs inputs = {batch};
  const nn::UsedAdapters adapters = used_adapters(batch);
  const nn::Residual first = begin(inputs, adapters);
  Tensor x = nn::add(first.sum, first.addend);

  std::set<size_t> lenders;
  for (size_t i = 0; i < layers_.size(); ++i) {
    if (layers_[i].cache_owner() != i) lenders.insert(layers_[i].cache_owner());
  }
  std::vector<nn::KeysAndValues> lent(layers_.size());
  for (size_t i = 0; i < layers_.size(); ++i) {
    const DecoderLayer& layer = layers_[i];
    const auto block = [&layer, inputs, adapters, x, borrowed = lent[layer.cache_owner()]] {
      nn::Residual stream = {.sum = x};
      nn::KeysAndValues whole = borrowed;
      layer.mix(stream, {inputs.batch, inputs.rotations, nullptr, adapters, &whole});
      layer.feed(stream, inputs.layer_inputs, adapters);
      return Tensors{nn::add(stream.sum, stream.addend), whole.keys, whole.values};
    };
    const Tensors out = recomputes ? recomputed(block) : block();
    x = out[0];
    if (lenders.contains(i)) lent[i] = {out[1], out[2]};
  }
  return output_norm_(x);
}

Decoder::Output Decoder::draft(const Batch& batch, const Tensor& previous_hidden) const {
  const DraftHead& head = draft_head_.value();
  Device& device = placement_.of_output();
  nn::Residual stream = {
      .sum = head.input(nn::join_columns(head.embedding_norm(embed(batch.tokens).on(device)),
                                         head.hidden_norm(previous_hidden.on(device))))};
  const SharedInputs inputs = SharedInputs{batch, rotations(batch)}.on(device);
  const nn::UsedAdapters none;
  head.layer.mix(stream, {inputs.batch, inputs.rotations, &batch.cache->layer(0), none});
  keep_rows(inputs.batch.wanted, {&stream.sum, &stream.addend});
  head.layer.feed(stream, {}, none);
  const Tensor hidden = head.output_norm(stream);
  return {logits(hidden, none), hidden};
}

}  // namespace sprat
