// A conversation, whichever front brought it, and the prompt and the rules that it becomes.
#pragma once

#include "sprat/runtime/text_model.h"
#include "sprat/text/chat_writer.h"

namespace sprat {

class Chat : public ChatWriter {
 public:
  /// Throws if the model has no template. It must outlive this, and all that this returns.
  explicit Chat(const TextModel& model);

  /// `mode` is "none", "auto" or "required". This and the next follow add_tool(), and throw
  /// Fault::unsupported if the template cannot show calls.
  void choose_tools(std::string_view mode);
  /// Requires a call of this one.
  void choose_tool(const std::string& name);

  std::string prompt_text() const;
  /// These two take that text.
  Prompt prompt_of(std::string_view text) const;
  /// Sets the grammar and the spelling of `options`.
  MakeParser prepare_reply(std::string prompt_text, GenerationOptions& options) const;

  std::vector<Turn> turns;
  /// What the reply already begins with.
  std::string prefill;
  /// A JSON Schema that the reply's content must fit.
  std::optional<std::string> schema;
  bool parallel_calls = true;

 protected:
  const TextModel& model_;

 private:
  ReplyRules rules_;
};

/// For GenerationOptions::marks: where `prompt`, which was made of `turns`, will part from that of
/// the next turn, and from that of another conversation with the same system turns.
std::vector<int64_t> likely_partings(const ChatWriter& writer, const Tokenizer& tokenizer,
                                     const std::vector<ChatWriter::Turn>& turns,
                                     std::span<const Token> prompt);

/// GenerationOptions::spell for a reply that a parser reads, which sees no special token but its
/// markers. One that `continues` a text keeps its leading space. Both must outlive the result.
std::function<std::string_view(Token, bool)> reply_spelling(const Tokenizer& tokenizer,
                                                            const ReplyFormat& format,
                                                            bool continues);

}  // namespace sprat
