#pragma once

#include "sprat/models/checkpoint.h"
#include "sprat/models/encoder/text_encoder.h"
#include "sprat/server/batcher.h"
#include "sprat/text/grammar/token_grammar.h"
#include "sprat/text/replies/reply_format.h"

namespace sprat::server {

/// A decoder with all that turns requests into its tasks. Any thread may use it.
class TextModel {
 public:
  /// The template may be the checkpoint's own, another, or none.
  TextModel(const Checkpoint& checkpoint, Tokenizer of_text, std::optional<ChatTemplate> of_chats,
            Decoder decoder, const EngineOptions& engine);

  /// Must come before any task.
  void start(BatcherOptions options) { batcher_.emplace(engine_, std::move(options)); }
  Batcher& batcher() { return *batcher_; }

  const Decoder& decoder() const { return decoder_; }
  int64_t context() const { return engine_.context(); }
  int64_t vocabulary() const { return engine_.vocabulary(); }
  bool needs_marks() const { return engine_.needs_marks(); }

  const Tokenizer tokenizer;
  /// Both are present, or neither.
  const std::optional<ChatTemplate> chat_template;
  const std::optional<ReplyFormat> reply_format;
  const Sampling default_sampling;
  /// Of a plain text, and of a reply in a chat.
  const std::vector<Token> end_tokens;
  const std::vector<Token> reply_end_tokens;
  const GrammarVocabulary grammars;

 private:
  Decoder decoder_;
  Engine engine_;
  std::optional<Batcher> batcher_;
};

/// Exactly one of the three is set.
struct ServedModel {
  /// What requests call it.
  std::string id;
  std::shared_ptr<TextModel> text;
  std::shared_ptr<const Embedder> embedder;
  std::shared_ptr<const Reranker> reranker;

  const Tokenizer& tokenizer() const;
  int64_t context() const;
};

}  // namespace sprat::server
