#include "sprat/text/replies/detection.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/text/replies/reply_reader.h"

namespace sprat::replies {
namespace {

constexpr std::string_view trial_name = "trial_function";
constexpr std::string_view trial_arguments = R"({"key":"some text"})";
constexpr std::string_view trial_tools = R"([{"type": "function", "function": {
    "name": "trial_function", "description": "Tries.", "parameters": {"type": "object",
    "properties": {"key": {"type": "string", "description": "A key."}}, "required": ["key"]}}}])";
constexpr std::string_view trial_answer =
    R"(, {"role": "assistant", "content": "Yes.", "reasoning_content": "So."})";
// Mistral's templates refuse an id of any other length.
constexpr std::string_view trial_call = R"(, {"role": "assistant", "content": "", "tool_calls": [{
    "id": "abcdefghi", "type": "function",
    "function": {"name": "trial_function", "arguments": {"key": "some text"}}}]})";

// A user's turn, and then `reply`, or else the prompt for one.
std::string trial(const ChatTemplate& chat, std::string_view reply, std::string_view tools) {
  try {
    return chat.render_json(formatted(R"({{"messages": [{{"role": "user", "content": "Hi."}}{}],
                                          "tools": {}, "add_generation_prompt": {}}})",
                                      reply, tools, reply.empty()),
                            "a trial");
  } catch (const Error&) {
    return "";
  }
}

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool reads_back(const Framing& framing, const CallSyntax& syntax, std::string_view text) {
  const ReplyRules rules = {.calls = ReplyRules::Calls::allowed, .tools = std::string(trial_tools)};
  const std::vector<ReplyEvent> events = ReplyReader(framing, &syntax, "", rules).push(text);
  return events.size() >= 2 && events[0].text == trial_name && events[1].text == trial_arguments;
}

// Whether `text`, which parts from the prompt at `parting`, has the trial's call in this syntax.
bool is_written_in(const Framing& framing, const CallSyntax& syntax, std::string_view text,
                   size_t parting) {
  // The prompt may have gone on with a marker that starts as the call's does.
  constexpr size_t overlap = 32, reach = 1024;
  const size_t first = syntax.is_unmarked ? parting : parting - std::min(parting, overlap);
  const size_t end = std::min(text.size(), syntax.is_unmarked ? parting + 1 : parting + reach);
  const Marker head = syntax.head_after({syntax.opens[0]});
  for (size_t at = first; at < end; ++at) {
    const std::string_view rest = text.substr(at, reach);
    if (match(head, rest, true).found() && reads_back(framing, syntax, rest)) return true;
  }
  return false;
}

}  // namespace

Detected detect(const ChatTemplate& chat) {
  const std::string prompt = trial(chat, "", trial_tools);
  const std::string called = trial(chat, trial_call, trial_tools);
  const std::string answered = trial(chat, trial_answer, "null");

  Detected found = {.shows_tools = has(prompt, trial_name)};
  found.framing = &*std::ranges::find_if(
      framings(), [&](const Framing& framing) { return has(answered, framing.sign); });
  const size_t parting = std::ranges::mismatch(called, prompt).in1 - called.begin();
  found.writes_calls = has(std::string_view(called).substr(parting), trial_name);
  for (const CallSyntax& syntax : call_syntaxes()) {
    const auto is_shown = [&](const std::string& sign) { return has(prompt, sign); };
    if (found.writes_calls ? is_written_in(*found.framing, syntax, called, parting)
                           : std::ranges::any_of(syntax.signs, is_shown)) {
      found.calls = &syntax;
      break;
    }
  }
  return found;
}

}  // namespace sprat::replies
