#include "cli/conversation.h"

#include <algorithm>

#include "cli/terminal.h"
#include "sprat/base/error.h"

namespace sprat::cli {
namespace {

std::string for_output(std::string_view text, bool is_dim) {
  if (!is_terminal(Stream::output)) return std::string(text);
  const std::string safe = printable(text, "\n\r\t");
  return is_dim ? styled(safe, Style::dim, Stream::output) : safe;
}

void add_to_turn(ChatMessage& turn, const std::vector<ReplyEvent>& events) {
  for (const ReplyEvent& event : events) {
    (event.kind == ReplyEvent::Kind::reasoning ? turn.reasoning : turn.content) += event.text;
  }
}

bool is_spoken(const ChatMessage& turn) { return turn.role != "system"; }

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
  if (!template_) return {message, message, tokenizer_.encode(message)};
  std::vector<ChatMessage> turns = turns_;
  turns.push_back({.role = "user", .content = message});
  const std::string text = template_->render(turns);
  // The template writes BOS itself, where the model wants one.
  return {message, text, tokenizer_.encode(text, {.add_special = false})};
}

// Where the prompts after /clear and of the next turn will part from this one. Many templates write
// a finished reply otherwise than they began it, without its reasoning, so it is tried out.
std::vector<int64_t> Conversation::likely_partings(const Prompt& prompt) const {
  std::vector<ChatMessage> cleared = turns_;
  std::erase_if(cleared, is_spoken);
  std::vector<ChatMessage> continued = turns_;
  continued.insert(continued.end(), {{"user", prompt.message}, {"assistant", "?", "?"}});

  std::vector<int64_t> lengths;
  for (std::vector<ChatMessage> turns : {cleared, continued}) {
    turns.push_back({"user", "?"});
    try {
      const auto tokens = tokenizer_.encode(template_->render(turns), {.add_special = false});
      lengths.push_back(common_length(prompt.tokens, tokens));
    } catch (const Error&) {
      break;  // a template may refuse these turns and still take the real ones
    }
  }
  return lengths;
}

std::string_view Conversation::spell(Token token, bool starts_text) const {
  // A continuation is never the start of a text, and keeps its leading space.
  const std::string_view bytes = tokenizer_.piece(token, starts_text && has_template());
  return tokenizer_.is_special(token) && !format_.is_marker(token) ? "" : bytes;
}

Answer Conversation::reply(Sequence& sequence, const Prompt& prompt, bool shown) {
  const ReplyRules rules = {.schema = schema_};
  const auto parser = format_.parser(prompt.text, rules, [&](std::string_view text, bool is_aside) {
    if (!shown) return;
    if (!is_aside || !schema_ || !template_) return print(for_output(text, is_aside));
    print_status(styled(printable(text, "\n\r\t"), Style::dim, Stream::error));
  });
  ChatMessage turn = {.role = "assistant"};
  GenerationOptions options = options_;
  if (template_) options.marks = likely_partings(prompt);
  if (schema_) {
    options.grammar = vocabulary_->bind(template_ ? *format_.grammar(prompt.text, rules)
                                                  : Grammar::of_schema(*schema_, "--schema"));
  }
  options.spell = [this](Token token, bool starts_text) { return spell(token, starts_text); };
  options.on_text = [&](std::string_view text) { add_to_turn(turn, parser->push(text)); };
  Answer answer = generate_answer(sequence, prompt.tokens, std::move(options));
  ++options_.sampling.seed;  // so that asking the same again gives another reply

  add_to_turn(turn, parser->finish());
  if (shown && !answer.completion.text.ends_with('\n')) print("\n");
  if (template_ && !answer.completion.tokens.empty()) {
    turns_.push_back({.role = "user", .content = prompt.message});
    turns_.push_back(std::move(turn));
  }
  return answer;
}

void Conversation::clear() { std::erase_if(turns_, is_spoken); }

}  // namespace sprat::cli
