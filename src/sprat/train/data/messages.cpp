#include "sprat/train/data/messages.h"

#include "sprat/base/error.h"

namespace sprat::train::data {
namespace {

constexpr std::string_view calling_role = "function_call";
constexpr std::pair<std::string_view, std::string_view> roles[] = {
    {"system", "system"},    {"developer", "system"},    {"user", "user"},
    {"human", "user"},       {"assistant", "assistant"}, {"gpt", "assistant"},
    {"model", "assistant"},  {"tool", "tool"},           {"function", "tool"},
    {"observation", "tool"}, {"ipython", "tool"},        {calling_role, calling_role}};

std::string role_in(const Part& written) {
  const std::string name = lower_case(written.text_or_empty());
  for (const auto& [spelling, role] : roles) {
    if (name == spelling) return std::string(role);
  }
  written.reject("system, user, assistant or tool, or human, gpt, function_call or observation");
}

void read_parts(const Part& parts, ChatWriter::Turn& turn) {
  std::vector<std::string> texts;
  for (const Part& part : parts.items()) {
    const std::string type = part["type"].text();
    if (type == "thinking") {
      turn.reasoning += part.first_of({"thinking", "text"}).text();
    } else if (type == "text" || type == "input_text" || type == "output_text") {
      texts.push_back(part["text"].text());
    } else {
      part["type"].reject("text, which is all that can be trained on");
    }
  }
  turn.content = join(texts, "\n");
}

// A tool's result is often saved as the JSON value itself.
void read_content(const Part& content, ChatWriter::Turn& turn) {
  const OrderedJson& value = content.value();
  const bool has_parts = value.is_array() && !value.empty() && value[0].contains("text");
  if (turn.role == "tool" && value.is_structured() && !has_parts) {
    turn.content = dumped(value);
  } else if (value.is_array()) {
    read_parts(content, turn);
  } else {
    turn.content = content.text();
  }
}

ChatWriter::ToolCall read_call(const Part& call) {
  const Part function = call["function"].present() ? call["function"] : call;
  const Part arguments = function.first_of({"arguments", "parameters"}).decoded();
  return {call["id"].text_or_empty(), function["name"].text(),
          arguments.present() ? dumped(arguments.object()) : "{}"};
}

void read_calls(const Part& given, ChatWriter::Turn& turn) {
  const Part calls = given.decoded();
  if (calls.value().is_object()) return turn.calls.push_back(read_call(calls));
  for (const Part& call : calls.items()) turn.calls.push_back(read_call(call));
}

bool has_weight(const Part& weight) {
  if (weight.value() == 0 || weight.value() == false) return false;
  if (weight.present() && weight.value() != 1 && weight.value() != true) weight.reject("0 or 1");
  return true;
}

Message read_reply(const Part& message, const Part& content, bool content_is_calls) {
  ChatWriter::Turn turn = {.role = "assistant", .name = message["name"].text_or_empty()};
  turn.reasoning = message.first_of({"reasoning_content", "thinking", "reasoning"}).text_or_empty();
  read_calls(content_is_calls ? content : message.first_of({"tool_calls", "function_call"}), turn);
  // With nothing else in the reply, absent content is most likely a misspelt key.
  const bool needs_content = turn.calls.empty() && turn.reasoning.empty();
  if (!content_is_calls && (content.present() || needs_content)) read_content(content, turn);
  return {std::move(turn), has_weight(message["weight"])};
}

}  // namespace

void read_messages(const Part& list, std::vector<Message>& messages) {
  const size_t given = messages.size();
  for (const Part& message : list.decoded().items()) {
    const std::string role = role_in(message.first_of({"role", "from"}));
    const Part content = message.first_of({"content", "value"});
    if (role != "assistant" && role != calling_role) {
      ChatWriter::Turn turn = {.role = role,
                               .call_id = message["tool_call_id"].text_or_empty(),
                               .name = message["name"].text_or_empty()};
      read_content(content, turn);
      messages.push_back({std::move(turn)});
      continue;
    }
    Message reply = read_reply(message, content, role == calling_role);
    // ShareGPT has no way to say something and make a call in one turn.
    if (role == calling_role && messages.size() > given &&
        messages.back().turn.role == "assistant") {
      std::ranges::move(reply.turn.calls, std::back_inserter(messages.back().turn.calls));
    } else {
      messages.push_back(std::move(reply));
    }
  }
}

void pair_calls_with_results(std::vector<Message>& messages) {
  int64_t calls = 0;
  std::vector<std::string> open;
  for (auto& [turn, learned] : messages) {
    if (turn.role == "assistant") open.clear();
    for (ChatWriter::ToolCall& call : turn.calls) {
      // Nine letters and digits, which even Mistral's templates take.
      if (call.id.empty()) call.id = formatted("call{:05}", ++calls);
      open.push_back(call.id);
    }
    if (turn.role != "tool") continue;
    if (turn.call_id.empty() && !open.empty()) turn.call_id = open.front();
    std::erase(open, turn.call_id);
  }
}

}  // namespace sprat::train::data
