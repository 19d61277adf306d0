#pragma once

#include "sprat/models/checkpoint.h"
#include "sprat/runtime/batcher.h"
#include "sprat/text/grammar/token_grammar.h"
#include "sprat/text/replies/reply_format.h"

namespace sprat {

/// Makes a parser for each reply to one prompt.
using MakeParser = std::function<std::unique_ptr<ReplyParser>()>;

/// A decoder with all that turns requests into its tasks. Any thread may use it.
class TextModel {
 public:
  /// The template may be the checkpoint's own, another, or none.
  TextModel(const Checkpoint& checkpoint, Tokenizer of_text, std::optional<ChatTemplate> of_chats,
            Decoder decoder, const EngineOptions& engine);
  ~TextModel();

  /// Must come before any task. Unless the options have a drafter, a draft head serves as one.
  void start(BatcherOptions options);
  /// In a child of fork, which has none of the parent's threads, the first call starts anew.
  Batcher& batcher();
  /// Changes by so many how many sequences the prefix cache keeps. For a caller that will come back
  /// to more of them than it has room for.
  void keep_more(int64_t change) { *batcher_options_.also_kept += change; }
  /// Cancels every task of this process, and any that comes later.
  void cancel_all();

  const Decoder& decoder() const { return decoder_; }
  int64_t context() const { return context_; }
  bool slides_context() const { return decoder_.spec().slides_context; }
  int64_t vocabulary() const { return decoder_.spec().vocabulary; }
  bool needs_marks() const { return needs_marks_; }
  /// GenerationOptions::spell for the continuation of a text, which shows no special token.
  std::function<std::string_view(Token, bool)> plain_spelling() const;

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
  struct Runner;

  Decoder decoder_;
  EngineOptions engine_options_;
  BatcherOptions batcher_options_;
  /// Owned, unless it was inherited through fork: that one's thread can never be joined.
  std::atomic<Runner*> runner_;
  int64_t context_;
  bool needs_marks_;
};

}  // namespace sprat
