#include "sprat/text/chat_writer.h"

#include <cstring>

#include "sprat/base/error.h"

namespace sprat {
namespace {

using Turn = ChatWriter::Turn;

bool is_system(const Turn& turn) { return turn.role == "system"; }

void join_neighbours(std::vector<Turn>& turns, std::string_view role) {
  std::vector<Turn> joined;
  for (Turn& turn : turns) {
    if (joined.empty() || turn.role != role || joined.back().role != role) {
      joined.push_back(std::move(turn));
    } else {
      joined.back().content += "\n\n" + turn.content;
    }
  }
  turns = std::move(joined);
}

// How earlier calls are given to a template. Most want the first, and would quote a string of
// arguments a second time without a word. Mistral's take no other ids than nine letters and digits.
enum class Spelling { usual, short_ids, arguments_as_text };

std::string id_as(const std::string& id, Spelling spelling) {
  return spelling == Spelling::short_ids ? formatted("{:09x}", std::hash<std::string>()(id) >> 28)
                                         : id;
}

OrderedJson call_as(const ChatWriter::ToolCall& call, Spelling spelling) {
  OrderedJson arguments = call.arguments.empty() ? "{}" : call.arguments;
  if (spelling != Spelling::arguments_as_text) {
    // A call that was cut short has no arguments that a template could list.
    arguments = parse_object(call.arguments).value_or(OrderedJson::object());
  }
  return {{"id", id_as(call.id, spelling)},
          {"type", "function"},
          {"function", {{"name", call.name}, {"arguments", std::move(arguments)}}}};
}

OrderedJson messages_of(std::span<const Turn> turns, Spelling spelling, const ReplyFormat& format) {
  OrderedJson messages = OrderedJson::array();
  std::map<std::string_view, std::string_view> called;
  for (const Turn& turn : turns) {
    OrderedJson& message =
        messages.emplace_back(OrderedJson{{"role", turn.role}, {"content", turn.content}});
    if (!turn.reasoning.empty()) message["reasoning_content"] = turn.reasoning;
    for (const ChatWriter::ToolCall& call : turn.calls) {
      called[call.id] = call.name;
      message["tool_calls"].push_back(call_as(call, spelling));
    }
    if (!turn.calls.empty()) {
      message["content"] =
          turn.content + format.calls_as_content(dumped(message["tool_calls"])).value_or("");
    }
    if (turn.role == "tool") message["tool_call_id"] = id_as(turn.call_id, spelling);
    if (turn.role == "tool" && called.contains(turn.call_id))
      message["name"] = called[turn.call_id];
    if (!turn.name.empty()) message["name"] = turn.name;
  }
  return messages;
}

// Some templates pass over a system turn that they have no place for, without a word.
bool shows_system_turns(std::string_view prompt, std::span<const Turn> turns) {
  constexpr std::string_view space = " \t\r\n";
  return std::ranges::all_of(turns, [&](const Turn& turn) {
    const size_t first = turn.content.find_first_not_of(space);
    if (!is_system(turn) || first == std::string::npos || &turn == turns.data()) return true;
    // Each search goes on from the last, and unlike find() takes linear time on any text.
    const size_t size = turn.content.find_last_not_of(space) + 1 - first;
    const void* found = memmem(prompt.data(), prompt.size(), &turn.content[first], size);
    if (found == nullptr) return false;
    prompt.remove_prefix(static_cast<const char*>(found) - prompt.data() + size);
    return true;
  });
}

}  // namespace

void ChatWriter::add_tool(const std::string& name, const std::string& description,
                          OrderedJson parameters) {
  if (parameters.is_null())
    parameters = {{"type", "object"}, {"properties", OrderedJson::object()}};
  tools_.push_back(
      {{"type", "function"},
       {"function",
        {{"name", name}, {"description", description}, {"parameters", std::move(parameters)}}}});
}

bool ChatWriter::has_tool(std::string_view name) const {
  const auto is_named = [&](const OrderedJson& tool) { return tool["function"]["name"] == name; };
  return std::any_of(tools_.begin(), tools_.end(), is_named);
}

void ChatWriter::describe_tools() {
  if (has_tools()) tool_instructions_ = format_.tool_instructions(dumped(tools_));
}

std::string ChatWriter::render_as_given(std::span<const Turn> all, bool opens_reply) const {
  OrderedJson all_variables = variables;
  all_variables["add_generation_prompt"] = opens_reply;
  if (!tools_.empty()) all_variables["tools"] = tools_;
  const bool has_calls =
      std::ranges::any_of(all, [](const Turn& turn) { return !turn.calls.empty(); });
  std::exception_ptr first_failure;
  for (const Spelling spelling :
       {Spelling::usual, Spelling::short_ids, Spelling::arguments_as_text}) {
    try {
      all_variables["messages"] = messages_of(all, spelling, format_);
      return template_.render_json(dumped(all_variables), "the request");
    } catch (const Error&) {
      if (!has_calls) throw;
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::rethrow_exception(first_failure);
}

// A system turn that the template has no place for stays where it is, as the user's. Moving it to
// the top would change the start of the prompt, and so lose the cache.
std::string ChatWriter::render(std::vector<Turn> all, bool opens_reply) const {
  if (tool_instructions_) {
    all.insert(std::ranges::find_if_not(all, is_system), {"system", *tool_instructions_});
  }
  join_neighbours(all, "system");
  for (const size_t kept : {1, 0}) {
    const auto movable = std::span(all).subspan(std::min(kept, all.size()));
    if (std::ranges::none_of(movable, is_system)) continue;
    try {
      std::string prompt = render_as_given(all, opens_reply);
      if (shows_system_turns(prompt, all)) return prompt;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a real fault comes again below
    }
    for (Turn& turn : movable) turn.role = is_system(turn) ? "user" : turn.role;
    join_neighbours(all, "user");
  }
  return render_as_given(all, opens_reply);
}

}  // namespace sprat
