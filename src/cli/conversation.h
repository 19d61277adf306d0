#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/answer.h"
#include "sprat/text/chat_writer.h"
#include "sprat/text/grammar/token_grammar.h"
#include "sprat/text/tokenizer.h"

namespace sprat::cli {

/// The turns so far, and how they become a prompt. Without a template there are no turns: each
/// message is continued as it is.
class Conversation {
 public:
  struct Prompt {
    /// Those so far, and the new message.
    std::vector<ChatWriter::Turn> turns;
    std::string text;
    std::vector<Token> tokens;
  };

  Conversation(Tokenizer tokenizer, std::optional<ChatTemplate> chat_template,
               const std::optional<std::string>& system, GenerationOptions options);

  bool has_template() const { return template_.has_value(); }

  void set_drafter(std::shared_ptr<Drafter> drafter) { options_.drafter = std::move(drafter); }

  /// Every answer will fit this JSON Schema. Thinking then goes to standard error.
  void set_schema(std::string schema);

  /// The prompt that asks for a reply to `message`.
  Prompt prompt_for(const std::string& message) const;

  /// Generates the reply, streaming it to standard output if `shown`, and keeps both turns.
  Answer reply(Sequence& sequence, const Prompt& prompt, bool shown);

  /// Forgets all but the system turn.
  void clear();

 private:
  ChatWriter writer() const { return {*template_, format_}; }

  Tokenizer tokenizer_;
  std::optional<ChatTemplate> template_;
  ReplyFormat format_;
  GenerationOptions options_;
  std::optional<std::string> schema_;
  std::optional<GrammarVocabulary> vocabulary_;
  std::vector<ChatWriter::Turn> turns_;
};

}  // namespace sprat::cli
