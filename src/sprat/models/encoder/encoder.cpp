#include "sprat/models/encoder/encoder.h"

#include <cmath>

#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/base/function_ref.h"
#include "sprat/models/spec.h"
#include "sprat/nn/functional.h"
#include "sprat/ops/flash_attention.h"
#include "sprat/ops/linear.h"
#include "sprat/ops/reorder.h"

namespace sprat {
namespace {

Tensor normalised_sum(const nn::Norm& norm, const Tensor& a, const Tensor& b) {
  nn::Residual stream = {.sum = a, .addend = b};
  return norm(stream);
}

using Products = FunctionRef<std::vector<Tensor>(const Tensor& x, bool has_outliers)>;

// The special tokens that begin and end a text have a few values that dwarf the rest. Rounding them
// to 8 bits is most of what quantising costs a short text, so their `rows` are computed again.
// A GPU would spend longer on putting rows back than on treating them all so.
std::vector<Tensor> minding_outliers(const Tensor& x, std::span<const int32_t> rows,
                                     Products products) {
  if (!x.device().is_host()) return products(x, true);
  std::vector<Tensor> results = products(x, false);
  if (rows.empty()) return results;
  const std::vector<Tensor> finer = products(nn::take_rows(x, Tensor::of(rows)), true);
  for (size_t i = 0; i < results.size(); ++i) {
    for (int64_t j = 0; j < std::ssize(rows); ++j) {
      call(ops::Copy(), {finer[i].rows(j, 1), results[i].rows(rows[j], 1)});
    }
  }
  return results;
}

}  // namespace

Encoder::Layer::Layer(const EncoderSpec& spec, WeightSource& source, const std::string& name)
    : query(source, name + ".self_attn.q_proj", spec.width, spec.width, true),
      key(source, name + ".self_attn.k_proj", spec.width, spec.width, true),
      value(source, name + ".self_attn.v_proj", spec.width, spec.width, true),
      output(source, name + ".self_attn.o_proj", spec.width, spec.width, true),
      attention_norm(spec.norm, source, name + ".attention_norm", spec.width),
      up(source, name + ".mlp.up_proj", spec.mlp.hidden, spec.width, true),
      down(source, name + ".mlp.down_proj", spec.width, spec.mlp.hidden, true),
      output_norm(spec.norm, source, name + ".output_norm", spec.width) {}

Encoder::Encoder(const EncoderSpec& spec, WeightSource& source) : spec_(spec) {
  register_builtins();
  const int64_t width = spec.width;
  const auto table = [&](const char* name, int64_t rows) {
    return source.matrix(name, rows, width, Sensitivity::lookup);
  };
  token_embedding_ = table("embed_tokens.weight", spec.vocabulary);
  type_embedding_ = table("embed_types.weight", spec.token_types);
  position_embedding_ = table("embed_positions.weight", spec.positions);
  embedding_norm_ = {spec.norm, source, "embedding_norm", width};
  for (int64_t i = 0; i < spec.layers; ++i) layers_.emplace_back(spec, source, layer_name(i));
  if (spec.labels == 0) return;
  pooler_ = {source, "pooler", width, width, true, Sensitivity::exact};
  classifier_ = {source, "classifier", spec.labels, width, true, Sensitivity::exact};
}

Tensor Encoder::embed(std::span<const TypedTokens> sequences) const {
  std::vector<int32_t> tokens;
  std::vector<int32_t> types;
  std::vector<int32_t> positions;
  for (const TypedTokens& sequence : sequences) {
    const int64_t length = std::ssize(sequence.tokens);
    if (length == 0 || length > spec_.context() || std::ssize(sequence.types) != length) {
      fail(Fault::argument, "an encoder takes 1 to {} tokens and a type for each, not {} and {}",
           spec_.context(), length, sequence.types.size());
    }
    auto next = static_cast<int32_t>(spec_.first_position());
    for (const Token token : sequence.tokens) {
      tokens.push_back(token);
      positions.push_back(token == spec_.padding_token ? token : next++);
    }
    // A model with one type was trained without them, whatever its tokenizer gives.
    for (const int32_t type : sequence.types) types.push_back(spec_.token_types > 1 ? type : 0);
  }
  return normalised_sum(embedding_norm_,
                        nn::add(nn::take_rows(token_embedding_, Tensor::of(tokens, device())),
                                nn::take_rows(type_embedding_, Tensor::of(types, device()))),
                        nn::take_rows(position_embedding_, Tensor::of(positions, device())));
}

Tensor Encoder::attend(const Layer& layer, const Tensor& x, const Tensor& starts,
                       std::span<const int32_t> edges) const {
  const int64_t head_size = spec_.width / spec_.heads;
  const Shape heads = {1, x.shape()[0], spec_.heads, head_size};
  const auto qkv = minding_outliers(x, edges, [&](const Tensor& rows, bool has_outliers) {
    return nn::project(rows, {&layer.query, &layer.key, &layer.value}, {}, has_outliers);
  });
  return call(ops::FlashAttention(1 / std::sqrt(static_cast<float>(head_size))),
              {qkv[0].reshaped(heads), qkv[1].reshaped(heads), qkv[2].reshaped(heads), Operand(),
               starts, Operand()})[0]
      .reshaped(x.shape());
}

Tensor Encoder::feed_forward(const Layer& layer, const Tensor& x, bool has_outliers) const {
  const ops::Linear up(spec_.mlp.activation, has_outliers);
  const ops::Linear down(Activation::none, has_outliers);
  const Tensor hidden = call(up, {x, layer.up.weight, layer.up.bias})[0];
  return call(down, {hidden, layer.down.weight, layer.down.bias})[0];
}

Tensor Encoder::evaluate(std::span<const TypedTokens> sequences, bool only_first) const {
  Tensor x = embed(sequences);
  constexpr size_t short_text = 24;
  const bool is_quantised = layers_.front().up.weight.format().quantised();
  std::vector<int32_t> offsets = {0};
  std::vector<int32_t> edges;
  for (const TypedTokens& sequence : sequences) {
    const int32_t first = offsets.back();
    offsets.push_back(first + static_cast<int32_t>(sequence.tokens.size()));
    // In a long text the two ends count for little, unless only the first is wanted.
    if (is_quantised && (only_first || sequence.tokens.size() <= short_text)) {
      edges.insert(edges.end(), {first, offsets.back() - 1});
    }
  }
  const Tensor starts = Tensor::of(offsets, device());

  for (const Layer& layer : layers_) {
    Tensor attended = attend(layer, x, starts, edges);
    const bool narrows = only_first && &layer == &layers_.back();
    if (narrows) {
      const Tensor firsts = starts.rows(0, std::ssize(sequences));
      x = nn::take_rows(x, firsts);
      attended = nn::take_rows(attended, firsts);
      edges.clear();
    }
    x = normalised_sum(layer.attention_norm, x, layer.output(attended));
    const auto fed = minding_outliers(x, edges, [&](const Tensor& rows, bool has_outliers) {
      return std::vector{feed_forward(layer, rows, has_outliers || narrows)};
    });
    x = normalised_sum(layer.output_norm, x, fed[0]);
  }
  return x;
}

Tensor Encoder::hidden_states(std::span<const TypedTokens> sequences) const {
  return evaluate(sequences, /*only_first=*/false);
}

Tensor Encoder::first_states(std::span<const TypedTokens> sequences) const {
  return evaluate(sequences, /*only_first=*/true);
}

Tensor Encoder::logits(std::span<const TypedTokens> sequences) const {
  const ops::SoftCap tanh(1);
  return classifier_(call(tanh, {pooler_(first_states(sequences))})[0]);
}

}  // namespace sprat
