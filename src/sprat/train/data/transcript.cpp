#include "sprat/train/data/transcript.h"

#include "sprat/base/error.h"

namespace sprat::train::data {
namespace {

using Turn = ChatWriter::Turn;

/// Content by which to find a reply in a template's output.
constexpr const char* stand_in = "\u2063stand-in\u2063";

// A server hands a client the two apart, and gets them back so.
void separate_thinking(Turn& turn) {
  constexpr std::string_view opens = "<think>", closes = "</think>";
  const std::string content(trimmed(turn.content));
  const size_t end = content.find(closes);
  if (turn.reasoning.empty() && content.starts_with(opens) && end != content.npos) {
    turn.reasoning = content.substr(opens.size(), end - opens.size());
    turn.content = trimmed(std::string_view(content).substr(end + closes.size()));
  }
  turn.reasoning = std::string(trimmed(turn.reasoning));
}

std::string ending_with(const ChatWriter& writer, std::vector<Turn> history, Turn last) {
  history.push_back(std::move(last));
  return writer.render(std::move(history), /*opens_reply=*/false);
}

Turn without_thinking(Turn turn) {
  turn.reasoning.clear();
  return turn;
}

void expect_calls_written(const ChatWriter& writer, const ReplyFormat& format, const Turn& turn) {
  if (turn.calls.empty()) return;
  if (format.call_syntax() == "none") {
    fail(Fault::unsupported, "the chat template has no tool calls in a syntax that sprat knows");
  }
  Turn fewer = turn;
  fewer.calls.pop_back();
  if (ending_with(writer, {{"user", "?"}}, fewer) != ending_with(writer, {{"user", "?"}}, turn))
    return;
  fail(Fault::unsupported, "the chat template leaves out the call of {}; give each its own reply",
       turn.calls.back().name);
}

}  // namespace

Transcriber::Transcriber(const ChatTemplate& chat, const Tokenizer& tokenizer,
                         std::vector<Token> end_tokens)
    : template_(chat),
      tokenizer_(tokenizer),
      format_(chat, tokenizer),
      ends_(format_.end_tokens(std::move(end_tokens))) {}

bool Transcriber::is_end(Token token) const { return std::ranges::count(ends_, token) > 0; }

// Each as the part of `text` that spells it, in order.
std::vector<std::string_view> Transcriber::ends_in(std::string_view text) const {
  std::vector<std::string_view> found;
  for (const Token end : ends_) {
    const std::string_view name = tokenizer_.name(end);
    for (size_t at = text.find(name); !name.empty() && at != text.npos;
         at = text.find(name, at + 1))
      found.push_back(text.substr(at, name.size()));
  }
  std::ranges::sort(found, {}, [](std::string_view end) { return end.data(); });
  return found;
}

// The reply is what the template adds to the prompt. Where it changes the prompt instead, the reply
// is written after a mere question, which leaves nothing earlier to rewrite.
std::string Transcriber::reply_text(const ChatWriter& writer, const std::vector<Turn>& history,
                                    std::string_view prompt, const Turn& turn) const {
  const std::vector<Turn> question = {{"user", "?"}};
  for (const std::vector<Turn>* before : {&history, &question}) {
    const std::string start = before == &history ? std::string(prompt) : writer.render(question);
    const std::string whole = ending_with(writer, *before, turn);
    if (!whole.starts_with(start)) continue;
    const bool drops_thinking =
        !turn.reasoning.empty() && whole == ending_with(writer, *before, without_thinking(turn));
    return format_.with_thinking(prompt, drops_thinking ? turn.reasoning : "",
                                 std::string_view(whole).substr(start.size()));
  }
  // The template opens a reply otherwise than it writes a finished one, as with an empty <think>.
  const std::string whole = ending_with(writer, question, without_thinking(turn));
  const std::string trial = ending_with(writer, question, {"assistant", stand_in});
  const size_t content = trial.find(stand_in);
  if (content == trial.npos) fail(Fault::unsupported, "the chat template does not write replies");
  const auto start = std::ranges::mismatch(whole, std::string_view(trial).substr(0, content)).in1;
  return format_.with_thinking(prompt, turn.reasoning, {start, whole.end()});
}

// Some templates end a turn only when another follows, and GLM's replies stop at the next role.
std::string Transcriber::end_written_later(const ChatWriter& writer, Turn turn) const {
  Turn next = {"user", "?"};
  if (!turn.calls.empty()) next = {.role = "tool", .content = "?", .call_id = turn.calls[0].id};
  turn.content = stand_in;
  const std::string trial = ending_with(writer, {{"user", "?"}, std::move(turn)}, next);
  const auto ends =
      ends_in(std::string_view(trial).substr(std::min(trial.find(stand_in), trial.size())));
  return ends.empty() ? "" : std::string(ends[0]);
}

// An end token in the midst of what the turn says, such as HTML's </s>, is not where it ends.
std::string Transcriber::up_to_end(const ChatWriter& writer, std::string reply,
                                   const Turn& turn) const {
  std::string said = turn.reasoning + std::string(trimmed(turn.content));
  for (const ChatWriter::ToolCall& call : turn.calls) said += call.arguments;
  const size_t quoted = ends_in(std::string_view(said).substr(0, said.size() - 1)).size();
  if (const auto ends = ends_in(reply); ends.size() > quoted) {
    return reply.erase(ends[quoted].data() + ends[quoted].size() - reply.data());
  }
  return reply.erase(reply.find_last_not_of(" \n") + 1) + end_written_later(writer, turn);
}

std::vector<Exchange> Transcriber::exchanges(Example example) const {
  ChatWriter writer(template_, format_);
  for (Tool& tool : example.tools) {
    writer.add_tool(tool.name, tool.description, std::move(tool.parameters));
  }
  writer.describe_tools();
  writer.variables = std::move(example.variables);
  for (auto& [turn, learned] : example.messages) {
    if (turn.role == "assistant") separate_thinking(turn);
    if (learned && !turn.reasoning.empty()) writer.variables.emplace("enable_thinking", true);
  }

  std::vector<Exchange> all;
  std::vector<Turn> history;
  for (auto& [turn, learned] : example.messages) {
    const bool says_nothing =
        trimmed(turn.content).empty() && turn.reasoning.empty() && turn.calls.empty();
    if (learned && !says_nothing && !history.empty()) {
      expect_calls_written(writer, format_, turn);
      std::string prompt = writer.render(history);
      std::string reply = up_to_end(writer, reply_text(writer, history, prompt, turn), turn);
      all.push_back({std::move(prompt), std::move(reply)});
    }
    history.push_back(std::move(turn));
  }
  return all;
}

}  // namespace sprat::train::data
