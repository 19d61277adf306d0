#include "cli/conversation.h"

#include "cli/terminal.h"
#include "sprat/generate/thinking.h"

namespace sprat::cli {
namespace {

void show(const ThinkingSplitter::Parts& parts) {
  if (!is_terminal(Stream::output)) return print(parts.thinking + parts.answer);
  constexpr std::string_view layout = "\n\r\t";
  print(styled(printable(parts.thinking, layout), Style::dim, Stream::output) +
        printable(parts.answer, layout));
}

}  // namespace

Conversation::Conversation(Tokenizer tokenizer, std::optional<ChatTemplate> chat_template,
                           const std::optional<std::string>& system, GenerationOptions options)
    : tokenizer_(std::move(tokenizer)),
      template_(std::move(chat_template)),
      options_(std::move(options)) {
  if (system) turns_.push_back({.role = "system", .content = *system});
}

Conversation::Prompt Conversation::prompt_for(const std::string& message) const {
  if (!template_) return {message, message, tokenizer_.encode(message)};
  std::vector<ChatMessage> turns = turns_;
  turns.push_back({.role = "user", .content = message});
  const std::string text = template_->render(turns);
  // The template writes BOS itself, where the model wants one.
  return {message, text, tokenizer_.encode(text, {.add_special = false})};
}

std::string_view Conversation::spell(Token token, bool starts_text) const {
  // A continuation is never the start of a text, and keeps its leading space.
  const std::string_view bytes = tokenizer_.piece(token, starts_text && has_template());
  const bool marks_thinking = bytes == thinking_opens || bytes == thinking_closes;
  return tokenizer_.is_special(token) && !marks_thinking ? "" : bytes;
}

Answer Conversation::reply(Sequence& sequence, const Prompt& prompt, bool shown) {
  ThinkingSplitter splitter(prompt.text);
  GenerationOptions options = options_;
  options.spell = [this](Token token, bool starts_text) { return spell(token, starts_text); };
  options.on_text = [&](std::string_view text) {
    const ThinkingSplitter::Parts parts = splitter.push(text);
    if (shown) show(parts);
  };
  Answer answer = generate_answer(sequence, prompt.tokens, std::move(options));
  ++options_.sampling.seed;  // so that asking the same again gives another reply

  const ThinkingSplitter::Parts rest = splitter.finish();
  if (shown) {
    show(rest);
    if (!answer.completion.text.ends_with('\n')) print("\n");
  }
  if (template_ && !answer.completion.tokens.empty()) {
    auto [thinking, content] = splitter.message();
    turns_.push_back({.role = "user", .content = prompt.message});
    turns_.push_back({"assistant", std::move(content), std::move(thinking)});
  }
  return answer;
}

void Conversation::clear() {
  std::erase_if(turns_, [](const ChatMessage& turn) { return turn.role != "system"; });
}

}  // namespace sprat::cli
