#include "cli/conversation.h"

#include "cli/terminal.h"
#include "sprat/runtime/chat.h"

namespace sprat::cli {
namespace {

std::string for_output(std::string_view text, bool is_dim) {
  if (!is_terminal(Stream::output)) return std::string(text);
  const std::string safe = printable(text, "\n\r\t");
  return is_dim ? styled(safe, Style::dim, Stream::output) : safe;
}

void add_to_turn(ChatWriter::Turn& turn, const std::vector<ReplyEvent>& events) {
  for (const ReplyEvent& event : events) {
    (event.kind == ReplyEvent::Kind::reasoning ? turn.reasoning : turn.content) += event.text;
  }
}

}  // namespace

Conversation::Conversation(Tokenizer tokenizer, std::optional<ChatTemplate> chat_template,
                           const std::optional<std::string>& system, GenerationOptions options)
    : tokenizer_(std::move(tokenizer)),
      template_(std::move(chat_template)),
      format_(template_ ? ReplyFormat(*template_, tokenizer_) : ReplyFormat(tokenizer_)),
      options_(std::move(options)) {
  // A reply ends where a server would end it. With --ignore-eos there are no ends to amend.
  if (template_ && !options_.end_tokens.empty()) {
    options_.end_tokens = format_.end_tokens(std::move(options_.end_tokens));
  }
  if (system) turns_.push_back({.role = "system", .content = *system});
}

void Conversation::set_schema(std::string schema) {
  schema_ = std::move(schema);
  vocabulary_.emplace(tokenizer_, options_.end_tokens);
}

Conversation::Prompt Conversation::prompt_for(const std::string& message) const {
  if (!template_) return {{}, message, tokenizer_.encode(message)};
  std::vector<ChatWriter::Turn> turns = turns_;
  turns.push_back({.role = "user", .content = message});
  const std::string text = writer().render(turns);
  // The template writes BOS itself, where the model wants one.
  return {std::move(turns), text, tokenizer_.encode(text, {.add_special = false})};
}

Answer Conversation::reply(Sequence& sequence, const Prompt& prompt, bool shown) {
  const ReplyRules rules = {.schema = schema_};
  const auto parser = format_.parser(prompt.text, rules, [&](std::string_view text, bool is_aside) {
    if (!shown) return;
    if (!is_aside || !schema_ || !template_) return print(for_output(text, is_aside));
    print_status(styled(printable(text, "\n\r\t"), Style::dim, Stream::error));
  });
  ChatWriter::Turn turn = {.role = "assistant"};
  GenerationOptions options = options_;
  if (template_) options.marks = likely_partings(writer(), tokenizer_, prompt.turns, prompt.tokens);
  if (schema_) {
    options.grammar = vocabulary_->bind(template_ ? *format_.grammar(prompt.text, rules)
                                                  : Grammar::of_schema(*schema_, "--schema"));
  }
  options.spell = reply_spelling(tokenizer_, format_, /*continues=*/!template_);
  options.on_text = [&](std::string_view text) { add_to_turn(turn, parser->push(text)); };
  Answer answer = generate_answer(sequence, prompt.tokens, std::move(options));
  ++options_.sampling.seed;  // so that asking the same again gives another reply

  add_to_turn(turn, parser->finish());
  if (shown && !answer.completion.text.ends_with('\n')) print("\n");
  if (template_ && !answer.completion.tokens.empty()) {
    turns_ = prompt.turns;
    turns_.push_back(std::move(turn));
  }
  return answer;
}

void Conversation::clear() {
  std::erase_if(turns_, [](const ChatWriter::Turn& turn) { return turn.role != "system"; });
}

}  // namespace sprat::cli
