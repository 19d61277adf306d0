// From a name to a model of any kind that is ready for requests.
#pragma once

#include "sprat/models/encoder/text_encoder.h"
#include "sprat/runtime/device_choice.h"
#include "sprat/runtime/text_model.h"

namespace sprat {

/// Exactly one of the three is set. Copies share it, and any thread may use it.
struct Model {
  std::shared_ptr<TextModel> text;
  std::shared_ptr<const Embedder> embedder;
  std::shared_ptr<const Reranker> reranker;

  const Tokenizer& tokenizer() const;
  int64_t context() const;
  /// How many logits a decoder gives, or else how many tokens the tokenizer has.
  int64_t vocabulary() const;
  /// How many ids can be decoded. A decoder may have spare ones, which give no text.
  int64_t decodable_tokens() const;
  /// How many values an embedding has. 0 for a reranker.
  int64_t dimensions() const;
  /// Where its output is computed.
  const Device& device() const;

  /// Each throws, saying what the model is instead, unless it is of that kind.
  TextModel& as_text() const;
  const Embedder& as_embedder() const;
  const Reranker& as_reranker() const;

  /// For an embedder, or with a query for a reranker.
  std::vector<TypedTokens> encoder_inputs(std::span<const std::string> texts, bool truncates,
                                          const std::optional<std::string>& query = {}) const;

  /// Tokenizer::decode() and piece(), after a check that the model has each token.
  std::string detokenize(std::span<const Token> tokens) const;
  std::string_view token_bytes(Token token) const;
};

struct ModelOptions {
  /// A mix, or "none", in either case. By default q8_0 for a decoder, and none for an encoder.
  std::optional<std::string> quant;
  /// The name of the cache's type, in either case.
  std::optional<std::string> kv;
  std::optional<int64_t> context;
  DeviceRequest device;
  /// A Jinja file to use instead of the model's template.
  std::optional<std::string> chat_template;
  /// The most answers that are generated at once.
  int64_t parallel = BatcherOptions().parallel;
  /// Without `place`.
  LoadOptions weights;

  /// Throws for what can suit no model, so that it need not wait for a download.
  void check() const;
};

/// Finds or downloads a decoder or an encoder. One that cannot be run is refused before its weights
/// are fetched.
Checkpoint open_any_model(const std::string& name, LocateOptions options);
bool is_encoder(const Checkpoint& checkpoint);

Model load_model(const Checkpoint& checkpoint, const ModelOptions& options);
Model load_encoder_model(const Checkpoint& checkpoint, const Mix* mix, const DeviceChoice& device);

/// Calls `work` on each index. If there are several, an error says which one it is about.
void for_each_item(size_t count, FunctionRef<void(size_t)> work);

}  // namespace sprat
