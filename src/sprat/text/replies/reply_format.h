#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sprat/base/token.h"
#include "sprat/text/grammar/grammar.h"
#include "sprat/text/replies/reply_parser.h"
#include "sprat/text/replies/reply_rules.h"

namespace sprat {

class ChatTemplate;
class Tokenizer;

/// How one model marks its thinking and writes tool calls. Copies are cheap, and any thread may use
/// one.
class ReplyFormat {
 public:
  /// Learns it from what the template renders. A broken template gives <think> and no calls.
  ReplyFormat(const ChatTemplate& chat, const Tokenizer& tokenizer);
  /// For a model with no template: <think> and no calls.
  explicit ReplyFormat(const Tokenizer& tokenizer);

  /// Whether the template shows tools to the model, and its calls are in a syntax of ours.
  bool knows_calls() const;
  /// Some templates, such as DeepSeek's, write calls in a syntax of ours but never show the tools.
  /// For those alone, this is text that shows `tools`, to be added to the system message. Calls
  /// then work as they do under `knows_calls`.
  std::optional<std::string> tool_instructions(std::string_view tools) const;
  /// Others, such as LFM2.5's, show the tools but drop a turn's calls. For those alone, this is
  /// OpenAI's `tool_calls` array as text, to be added to the content of that turn.
  std::optional<std::string> calls_as_content(std::string_view tool_calls) const;
  /// Many drop a turn's thinking too. This is `reply` with `reasoning` before it, as the model
  /// would write them after `prompt`. With no reasoning, it only closes what the prompt left open.
  std::string with_thinking(std::string_view prompt, std::string_view reasoning,
                            std::string_view reply) const;
  /// A name for the log, or "none".
  std::string_view call_syntax() const;

  /// Whether this is a special token whose text the parser must see. Give it no other's.
  bool is_marker(Token token) const;
  /// The model's own, with those that the syntax adds, and without those that only end a part.
  std::vector<Token> end_tokens(std::vector<Token> of_model) const;

  /// For the reply to `prompt`, which may have opened the thinking.
  std::unique_ptr<ReplyParser> parser(std::string_view prompt, const ReplyRules& rules,
                                      ReplyEcho echo = {}) const;
  /// Enforces required calls, a named function or a schema; nothing if the reply is free. Throws
  /// Fault::argument or Fault::unsupported, naming the tool and keyword, for what it cannot
  /// enforce.
  std::optional<Grammar> grammar(std::string_view prompt, const ReplyRules& rules) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace sprat
