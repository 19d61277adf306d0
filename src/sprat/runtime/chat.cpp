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
    prompt.marks = likely_partings(prompt.tokens);
  }
  return prompt;
}

// Where another conversation with this system prompt, and this one's next turn, will part from it.
std::vector<int64_t> Chat::likely_partings(std::span<const Token> prompt) const {
  const auto is_system = [](const Turn& turn) { return turn.role == "system"; };
  std::vector<Turn> opening(turns.begin(), std::ranges::find_if_not(turns, is_system));
  std::vector<Turn> continued = turns;
  continued.push_back({"assistant", "?", "?"});
  std::vector<int64_t> lengths;
  for (std::vector<Turn>* other : {&opening, &continued}) {
    other->push_back({"user", "?"});
    try {
      lengths.push_back(
          common_length(prompt, model_.tokenizer.encode(render(*other), {.add_special = false})));
    } catch (const Error&) {
      continue;  // a template may refuse these turns and still take the real ones
    }
  }
  return lengths;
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
  options.spell = [&model = model_, continues = !prefill.empty()](Token token, bool starts_text) {
    const bool is_hidden =
        model.tokenizer.is_special(token) && !model.reply_format->is_marker(token);
    return is_hidden ? "" : model.tokenizer.piece(token, starts_text && !continues);
  };
  return [&format, text = std::move(prompt_text), rules] { return format.parser(text, rules); };
}

}  // namespace sprat
