#include "sprat/runtime/chat.h"

#include "sprat/base/error.h"

namespace sprat {
namespace {

ChatWriter writer_of(const TextModel& model) {
  if (!model.chat_template) {
    fail(Fault::argument, "the model has no chat template; give it one, or continue a plain text");
  }
  return {*model.chat_template, *model.reply_format};
}

}  // namespace

Chat::Chat(const TextModel& model) : ChatWriter(writer_of(model)), model_(model) {}

void Chat::choose_tools(std::string_view mode) {
  using Calls = ReplyRules::Calls;
  const bool required = mode == "required";
  if (required && !has_tools()) {
    fail(Fault::argument, "tool_choice asks for a call, and there are no tools");
  }
  rules_.calls = required                         ? Calls::required
                 : mode == "none" || !has_tools() ? Calls::never
                                                  : Calls::allowed;
  describe_tools();
  if (rules_.calls != Calls::never && !can_call()) {
    fail(Fault::unsupported,
         "tools cannot be used: the model's chat template has no tool calls in a syntax that "
         "sprat knows");
  }
}

void Chat::choose_tool(const std::string& name) {
  choose_tools("required");
  rules_.function = name;
}

std::string Chat::prompt_text() const { return render(turns) + prefill; }

Prompt Chat::prompt_of(std::string_view text) const {
  Prompt prompt = {model_.tokenizer.encode(text, {.add_special = false})};
  if (model_.needs_marks() && std::ssize(prompt.tokens) < model_.context()) {
    prompt.marks = likely_partings(*this, model_.tokenizer, turns, prompt.tokens);
  }
  return prompt;
}

MakeParser Chat::prepare_reply(std::string prompt_text, GenerationOptions& options) const {
  const ReplyFormat& format = *model_.reply_format;
  ReplyRules rules = rules_;
  rules.tools = dumped(tools());
  rules.parallel = parallel_calls;
  rules.schema = schema;
  if (const auto grammar = format.grammar(prompt_text, rules)) {
    options.grammar = model_.grammars.bind(*grammar);
  }
  options.spell = reply_spelling(model_.tokenizer, format, !prefill.empty());
  return [&format, text = std::move(prompt_text), rules] { return format.parser(text, rules); };
}

// Many templates write a finished reply otherwise than they began it, without its reasoning, so
// both are tried out.
std::vector<int64_t> likely_partings(const ChatWriter& writer, const Tokenizer& tokenizer,
                                     const std::vector<ChatWriter::Turn>& turns,
                                     std::span<const Token> prompt) {
  const auto is_system = [](const ChatWriter::Turn& turn) { return turn.role == "system"; };
  std::vector opening(turns.begin(), std::ranges::find_if_not(turns, is_system));
  std::vector continued = turns;
  continued.push_back({"assistant", "?", "?"});
  std::vector<int64_t> lengths;
  for (auto* other : {&opening, &continued}) {
    other->push_back({"user", "?"});
    try {
      lengths.push_back(
          common_length(prompt, tokenizer.encode(writer.render(*other), {.add_special = false})));
    } catch (const Error&) {
      continue;  // a template may refuse these turns and still take the real ones
    }
  }
  return lengths;
}

std::function<std::string_view(Token, bool)> reply_spelling(const Tokenizer& tokenizer,
                                                            const ReplyFormat& format,
                                                            bool continues) {
  return [&tokenizer, &format, continues](Token token, bool starts_text) {
    const bool is_hidden = tokenizer.is_special(token) && !format.is_marker(token);
    return is_hidden ? "" : tokenizer.piece(token, starts_text && !continues);
  };
}

}  // namespace sprat
