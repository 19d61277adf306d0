#include "sprat/train/gpt/model.h"

#include <cmath>

#include "sprat/api/partial_dropout.h"
#include "sprat/sprat.h"

namespace sprat::train {
namespace {

constexpr double embedding_deviation = 0.02;
constexpr int64_t most_logits_at_once = 4 << 20;

Tensor normal_parameter(const Shape& shape, double deviation) {
  return (randn(shape) * deviation).requires_grad_();
}

nn::Linear normal_linear(int64_t in, int64_t out, double deviation) {
  nn::Linear layer(in, out);
  layer.weight = normal_parameter({out, in}, deviation);
  layer.bias = zeros({out}).requires_grad_();
  return layer;
}

// GPT-2's 0.02 suits its width of 768, and a narrow model learns faster with more.
nn::Linear reading(const GptShape& shape, int64_t out) {
  return normal_linear(shape.width, out, 1 / std::sqrt(3 * shape.width));
}

// All the layers together add about as much to the residual as one embedding does.
nn::Linear writing(const GptShape& shape, int64_t in) {
  return normal_linear(in, shape.width, embedding_deviation / std::sqrt(2 * shape.layers));
}

Tensor dropped(const nn::Dropout& layer, const Tensor& x, int64_t windows_before) {
  return nn::functional::partial_dropout(x, windows_before * x.size(1) * x.size(2), layer.p,
                                         layer.is_training());
}

}  // namespace

GptBlock::GptBlock(const GptShape& shape)
    : heads(shape.heads),
      attention_norm(shape.width),
      query(reading(shape, shape.width)),
      key(reading(shape, shape.width)),
      value(reading(shape, shape.width)),
      out(writing(shape, shape.width)),
      mlp_norm(shape.width),
      up(reading(shape, 4 * shape.width)),
      down(writing(shape, 4 * shape.width)),
      dropout(shape.dropout) {}

nn::Members GptBlock::members() {
  return {{"attention_norm", attention_norm},
          {"query", query},
          {"key", key},
          {"value", value},
          {"out", out},
          {"mlp_norm", mlp_norm},
          {"up", up},
          {"down", down},
          {"dropout", dropout}};
}

Tensor GptBlock::forward_part(const Tensor& x, int64_t windows_before) const {
  const Tensor normal = attention_norm(x);
  const auto by_head = [&](const nn::Linear& part) {
    return part(normal).reshape({x.size(0), x.size(1), heads, -1}).transpose(1, 2);
  };
  const Tensor q = by_head(query);
  const Tensor k = by_head(key);
  const Tensor v = by_head(value);
  const Tensor mixed = attention(q, k, v, {.causal = true}).output.transpose(1, 2);
  const Tensor y = x + dropped(dropout, out(mixed.reshape(x.shape())), windows_before);
  return y + dropped(dropout, down(gelu_tanh(up(mlp_norm(y)))), windows_before);
}

Gpt::Gpt(const GptShape& of_model)
    : shape(of_model),
      embedding(shape.vocabulary, shape.width),
      positions(shape.context, shape.width),
      dropout(shape.dropout),
      norm(shape.width) {
  for (nn::Embedding* table : {&embedding, &positions}) {
    table->weight = normal_parameter(table->weight.shape(), embedding_deviation);
  }
  for (int64_t i = 0; i < shape.layers; ++i) blocks.emplace_back(shape);
}

nn::Members Gpt::members() {
  return {{"embedding", embedding},
          {"positions", positions},
          {"dropout", dropout},
          {"blocks", blocks},
          {"norm", norm}};
}

Tensor Gpt::part_of_loss(const Tensor& tokens, const Tensor& targets, int64_t windows_before,
                         int64_t all_windows) const {
  Tensor x = embedding(tokens);
  x = dropped(dropout, x + positions(arange(tokens.size(1)).on(tokens.device())), windows_before);
  for (const GptBlock& block : blocks) x = block.forward_part(x, windows_before);
  const auto logits = [&](const Tensor& rows) {
    return nn::functional::linear(rows, embedding.weight);
  };
  return nn::functional::chunked_cross_entropy(
      norm(x).flatten(0, 1), logits, targets.flatten(),
      {.divisor = all_windows * tokens.size(1),
       .chunk_tokens = 1 + most_logits_at_once / shape.vocabulary});
}

}  // namespace sprat::train
