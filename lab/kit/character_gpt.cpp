#include "lab/kit/character_gpt.h"

#include "sprat/api/finite.h"
#include "sprat/base/atomic_file.h"
#include "sprat/generate/sampler.h"
#include "sprat/io/old/tiny_gpt.h"

namespace sprat::lab {
namespace {

const char* any_of_words(std::initializer_list<const char*> words) {
  return words.begin()[static_cast<int>(randint(0, std::ssize(words), {1}).item())];
}

struct TgptBytes {
  template <class Number>
  void add(Number value) {
    all.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  /// A vector becomes one row.
  void add_matrix(const Tensor& values) {
    add<uint32_t>(values.shape().count() / values.size(-1));
    add<uint32_t>(values.size(-1));
    for (const float value : values.to_vector()) add<double>(value);
  }
  /// A norm, or a linear layer, whose weight the file has as [in, out].
  void add_layer(const Tensor& weight, const Tensor& bias) {
    add_matrix(weight.transpose(0, -1));
    add_matrix(bias);
  }

  std::string all{old::tgpt_signature};
};

}  // namespace

std::string toy_sentences(int64_t count) {
  std::string text;
  for (int64_t i = 0; i < count; ++i) {
    const bool is_plural = rand({1}).item() < 0.5;
    text += is_plural ? "two " : "one ";
    text += any_of_words({"red ", "old ", "shy ", "big "});
    text += any_of_words({"cat", "crab", "sprat", "gull", "seal"});
    text += is_plural ? "s " : " ";
    text += any_of_words({"find", "want", "see", "hide"});
    text += is_plural ? " the " : "s the ";
    text += any_of_words({"boat.\n", "shell.\n", "moon.\n", "net.\n"});
  }
  return text;
}

Tensor character_tokens(std::string_view text) {
  std::vector<Token> tokens(text.size());
  std::ranges::transform(text, tokens.begin(), old::tgpt_token);
  return tensor(tokens);
}

train::Gpt new_character_gpt() {
  return train::Gpt(
      {.layers = 2, .heads = 2, .width = 32, .context = 16, .vocabulary = old::tgpt_tokens});
}

Tensor window_loss(const train::Gpt& model, const Tensor& tokens, const Tensor& starts) {
  const Tensor places = starts.unsqueeze(1) + arange(model.shape.context);
  return model.loss(tokens[places], tokens[places + 1]);
}

Tensor random_starts(const train::Gpt& model, const Tensor& tokens, int64_t windows) {
  return randint(0, tokens.size(0) - model.shape.context, {windows});
}

std::vector<float> next_logits(const train::Gpt& model, std::string_view text) {
  const NoGrad scope;
  const int64_t length = std::min<int64_t>(std::ssize(text), model.shape.context);
  Tensor x = model.embedding(character_tokens(text.substr(text.size() - length)).unsqueeze(0)) +
             model.positions(arange(length));
  for (const train::GptBlock& block : model.blocks) x = block(x);
  return nn::functional::linear(model.norm(x.select(1, -1)), model.embedding.weight).to_vector();
}

std::string continuation(const train::Gpt& model, const std::string& prompt, size_t count,
                         const Sampling& sampling) {
  Sampler sampler(sampling, {});
  std::string text = prompt;
  while (text.size() < prompt.size() + count) {
    text += old::tgpt_character(sampler.sample(next_logits(model, text), std::ssize(text) - 1));
  }
  return text.substr(prompt.size());
}

std::string save_tgpt(const train::Gpt& model, const std::string& path) {
  const NoGrad scope;
  nn::expect_finite(model, formatted("the model for {}", path));
  const train::GptShape& shape = model.shape;
  TgptBytes file;
  file.add<uint32_t>(3);
  for (const int64_t size :
       {shape.context, shape.layers, shape.heads, shape.width, shape.vocabulary}) {
    file.add<uint32_t>(size);
  }
  file.add(old::tgpt_fingerprint);
  file.add_matrix(model.embedding.weight);
  file.add_matrix(model.positions.weight);
  for (const train::GptBlock& block : model.blocks) {
    file.add_layer(block.attention_norm.weight, block.attention_norm.bias);
    file.add_layer(cat({block.query.weight, block.key.weight, block.value.weight}),
                   cat({block.query.bias, block.key.bias, block.value.bias}));
    file.add_layer(block.out.weight, block.out.bias);
    file.add_layer(block.mlp_norm.weight, block.mlp_norm.bias);
    file.add_layer(block.up.weight, block.up.bias);
    file.add_layer(block.down.weight, block.down.bias);
  }
  file.add_layer(model.norm.weight, model.norm.bias);
  file.add_layer(model.embedding.weight, zeros({shape.vocabulary}));
  file.add<uint32_t>(0);  // no notes on its training
  write_atomically(path, file.all);
  return path;
}

}  // namespace sprat::lab
