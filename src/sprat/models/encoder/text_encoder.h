// Encoders as their users meet them: texts in, and vectors or scores out.
#pragma once

#include "sprat/base/function_ref.h"
#include "sprat/models/encoder/loading.h"

namespace sprat {

/// What becomes of a text that has more tokens than the model's limit.
enum class Overflow { refuse, truncate };

/// An encoder with its tokenizer and settings. Any number of threads may use one at once.
///
/// Texts are first prepared one by one, so that the caller can tell which is at fault, and count
/// tokens. They are then evaluated together. On the CPU, no bit of one's result depends on the
/// others.
class TextEncoder {
 public:
  struct Prepared {
    TypedTokens input;
    /// How many tokens were cut off.
    int64_t dropped = 0;
  };

  const SentenceSettings& settings() const { return settings_; }
  const Tokenizer& tokenizer() const { return tokenizer_; }
  const WeightSummary& weights() const { return loaded_.weights; }
  Device& device() const { return encoder().device(); }

 protected:
  TextEncoder(const Checkpoint& checkpoint, const EncoderDescription& description, const Mix* mix,
              Device& device);

  const Encoder& encoder() const { return loaded_.encoder; }

  /// Without special tokens.
  std::vector<Token> tokens_of(std::string_view prompt, std::string_view text) const;
  /// How many of `length` tokens may stay beside `specials`. Throws if `overflow` says so.
  int64_t room_for(int64_t length, int64_t specials, Overflow overflow) const;
  std::span<const Token> kept(std::span<const Token> tokens, int64_t count) const;
  /// Throws unless the encoder can take it.
  TypedTokens checked(TypedTokens input) const;

  /// Calls `evaluate` on runs of the inputs that cover them all, perhaps from several threads.
  void for_each_batch(
      std::span<const TypedTokens> inputs,
      FunctionRef<void(size_t first, std::span<const TypedTokens> batch)> evaluate) const;

 private:
  SentenceSettings settings_;
  Tokenizer tokenizer_;
  LoadedEncoder loaded_;
};

/// Gives each text a vector.
class Embedder final : public TextEncoder {
 public:
  /// Throws for a model that has a classifier. `mix` is as for Checkpoint::load_decoder.
  explicit Embedder(const Checkpoint& checkpoint, const Mix* mix = nullptr,
                    Device& device = host());

  Prepared prepare(std::string_view text, Overflow overflow) const;
  /// Each has settings().dimensions values.
  std::vector<std::vector<float>> embed(std::span<const TypedTokens> inputs) const;

 private:
  std::vector<float> vector_of(std::span<const float> states) const;
};

/// Scores how well each text answers a query, with a cross-encoder.
class Reranker final : public TextEncoder {
 public:
  /// Throws unless the model has a classifier with one label.
  explicit Reranker(const Checkpoint& checkpoint, const Mix* mix = nullptr,
                    Device& device = host());

  /// Truncation takes from the longer of the two.
  Prepared prepare(std::string_view query, std::string_view text, Overflow overflow) const;
  /// Higher is better.
  std::vector<float> score(std::span<const TypedTokens> inputs) const;
};

/// What either of those two needs on a GPU: its weights, and the activations of a batch.
int64_t encoder_gpu_bytes(const Checkpoint& checkpoint, const Mix* mix);

/// The checks that those two make of a model's head, which need no weights.
void expect_embedder(const EncoderSpec& spec, const std::string& name);
void expect_reranker(const EncoderSpec& spec, const std::string& name);

}  // namespace sprat
