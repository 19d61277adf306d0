#include "sprat/server/protocols/chat_request.h"

#include <cstring>

#include "sprat/base/error.h"
#include "sprat/base/json.h"

namespace sprat::server {
namespace {

using Turn = ChatRequest::Turn;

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

void expect_plain_name(std::string_view name, const Field& blamed) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
  };
  if (name.empty() || name.size() > 256 || !std::ranges::all_of(name, is_plain)) {
    blamed.reject("1 to 256 letters, digits, dots, dashes and underscores");
  }
}

// How earlier calls are given to a template. Most want the first, and would quote a string of
// arguments a second time without a word. Mistral's take no other ids than nine letters and digits.
enum class Spelling { usual, short_ids, arguments_as_text };

std::string id_as(const std::string& id, Spelling spelling) {
  return spelling == Spelling::short_ids ? formatted("{:09x}", std::hash<std::string>()(id) >> 28)
                                         : id;
}

Body call_as(const ChatRequest::ToolCall& call, Spelling spelling) {
  Body arguments = call.arguments.empty() ? "{}" : call.arguments;
  if (spelling != Spelling::arguments_as_text) {
    // A call that was cut short has no arguments that a template could list.
    arguments = parse_object(call.arguments).value_or(Body::object());
  }
  return {{"id", id_as(call.id, spelling)},
          {"type", "function"},
          {"function", {{"name", call.name}, {"arguments", std::move(arguments)}}}};
}

Body messages_of(std::span<const Turn> turns, Spelling spelling, const ReplyFormat& format) {
  Body messages = Body::array();
  std::map<std::string_view, std::string_view> called;
  for (const Turn& turn : turns) {
    Body& message = messages.emplace_back(Body{{"role", turn.role}, {"content", turn.content}});
    if (!turn.reasoning.empty()) message["reasoning_content"] = turn.reasoning;
    for (const ChatRequest::ToolCall& call : turn.calls) {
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

std::string read_content(const Field& content, std::initializer_list<std::string_view> types) {
  if (!content.value().is_array()) {
    if (!content.value().is_string()) content.reject("a string, or an array of text parts");
    return content.text();
  }
  std::vector<std::string> texts;
  for (const Field& part : content.items()) {
    if (std::ranges::count(types, part["type"].text()) == 0) {
      part["type"].refuse(
          formatted("cannot be {}: this server takes only text", json_quote(part["type"].text())));
    }
    texts.push_back(part[part["type"].is("refusal") ? "refusal" : "text"].text());
  }
  return join(texts, "\n");
}

ChatRequest::ChatRequest(const Field& body, const TextModel& model)
    : task(read_sampling(body, model, model.reply_end_tokens)), model_(model) {
  if (!model.chat_template) {
    body["model"].refuse("has no chat template; use /v1/completions, or serve it with --template");
  }
  const Field extras = body["chat_template_kwargs"];
  if (extras.present()) variables_ = extras.object();
  for (const char* own : {"messages", "tools", "add_generation_prompt"}) extras[own].expect_only();
}

void ChatRequest::add_tool(const Field& function, const Field& parameters,
                           std::string_view name_prefix) {
  const std::string name = std::string(name_prefix) + function["name"].text();
  expect_plain_name(name, function["name"]);
  tools_.push_back(
      {{"type", "function"},
       {"function",
        {{"name", name},
         {"description", function["description"].text_or("")},
         {"parameters", parameters.present()
                            ? parameters.object()
                            : Body{{"type", "object"}, {"properties", Body::object()}}}}}});
}

bool ChatRequest::leaves_out(const Field& type, std::string_view plain) {
  if (!type.present() || type.is(plain)) return false;
  expect_plain_name(type.text(), type);
  left_out_.insert(type.text());
  return true;
}

void ChatRequest::report_left_out(Visit& visit) const {
  if (left_out_.empty()) return;
  const std::string types = join(left_out_, " ").substr(0, 512);
  visit.add_header("X-Sprat-Ignored-Tools", types);
  visit.remark("left out the tools " + types);
}

void ChatRequest::choose_tools(std::string_view mode) {
  using Calls = ReplyRules::Calls;
  const bool required = mode == "required";
  if (required && tools_.empty())
    throw Refusal(400, "tool_choice asks for a call, and there are no tools", "tool_choice");
  rules_.calls = required                           ? Calls::required
                 : mode == "none" || tools_.empty() ? Calls::never
                                                    : Calls::allowed;
  if (!tools_.empty()) tool_instructions_ = model_.reply_format->tool_instructions(dumped(tools_));
  if (rules_.calls != Calls::never && !tool_instructions_ && !model_.reply_format->knows_calls()) {
    throw Refusal(
        400,
        "tools cannot be used: the model's chat template has no tool calls in a syntax that "
        "sprat knows; serve it with another --template",
        "tools");
  }
}

void ChatRequest::choose_tool(const Field& name) {
  choose_tools("required");
  const auto is_named = [&](const Body& tool) { return tool["function"]["name"] == name.text(); };
  if (std::none_of(tools_.begin(), tools_.end(), is_named))
    name.reject("the name of one of the tools");
  rules_.function = name.text();
}

void ChatRequest::set_format(const Field& type, const Field& schema) {
  if (type.one_of({"text", "json_object", "json_schema"}) == "text") return;
  const bool takes_any = type.is("json_object") && !schema.present();
  rules_.schema = takes_any ? R"({"type": "object"})" : dumped(schema.object());
}

void ChatRequest::set_effort(const Field& effort) {
  if (!effort.present()) return;
  const std::string& level =
      effort.one_of({"none", "minimal", "low", "medium", "high", "xhigh", "max"});
  set_variable("enable_thinking", level != "none");
  // Templates know three levels.
  set_variable("reasoning_effort", level == "none" || level == "minimal" ? "low"
                                   : level == "xhigh" || level == "max"  ? "high"
                                                                         : level);
}

std::string ChatRequest::render_as_given(std::span<const Turn> all) const {
  Body variables = variables_;
  variables["add_generation_prompt"] = true;
  if (!tools_.empty()) variables["tools"] = tools_;
  const bool has_calls =
      std::ranges::any_of(all, [](const Turn& turn) { return !turn.calls.empty(); });
  std::exception_ptr first_failure;
  for (const Spelling spelling :
       {Spelling::usual, Spelling::short_ids, Spelling::arguments_as_text}) {
    try {
      variables["messages"] = messages_of(all, spelling, *model_.reply_format);
      return model_.chat_template->render_json(dumped(variables), "the request");
    } catch (const Error&) {
      if (!has_calls) throw;
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::rethrow_exception(first_failure);
}

// A system turn that the template has no place for stays where it is, as the user's. Moving it to
// the top would change the start of the prompt, and so lose the cache.
std::string ChatRequest::render(std::vector<Turn> all) const {
  if (tool_instructions_) {
    all.insert(std::ranges::find_if_not(all, is_system), {"system", *tool_instructions_});
  }
  join_neighbours(all, "system");
  for (const size_t kept : {1, 0}) {
    const auto movable = std::span(all).subspan(std::min(kept, all.size()));
    if (std::ranges::none_of(movable, is_system)) continue;
    try {
      std::string prompt = render_as_given(all);
      if (shows_system_turns(prompt, all)) return prompt;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a real fault comes again below
    }
    for (Turn& turn : movable) turn.role = is_system(turn) ? "user" : turn.role;
    join_neighbours(all, "user");
  }
  return render_as_given(all);
}

// A conversation that takes a template over its limits would do so again, so that is no 503.
std::string ChatRequest::prompt_text() const {
  try {
    return render(turns) + prefill;
  } catch (const Error& error) {
    // What comes before the line is the path of a file, which clients need not learn.
    const std::string_view message = error.what();
    const size_t line = message.find(", line ");
    if (line == message.npos || error.fault() == Fault::file) throw;
    throw Refusal(400, formatted("the chat template{}", message.substr(line)));
  }
}

std::vector<Token> ChatRequest::tokens() const {
  return model_.tokenizer.encode(prompt_text(), {.add_special = false});
}

// Where another conversation with this system prompt, and this one's next turn, will part from it.
std::vector<int64_t> ChatRequest::likely_partings(std::span<const Token> prompt) const {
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

std::function<std::unique_ptr<ReplyParser>()> ChatRequest::finish(const Field& blamed) {
  if (turns.empty()) blamed.refuse("should have at least one message");
  std::string text = prompt_text();
  Prompt& prompt =
      task.prompts.emplace_back(Prompt{model_.tokenizer.encode(text, {.add_special = false})});
  expect_room(prompt, model_, blamed);
  if (model_.needs_marks()) prompt.marks = likely_partings(prompt.tokens);

  const ReplyFormat& format = *model_.reply_format;
  rules_.tools = dumped(tools_);
  rules_.parallel = parallel_calls;
  if (const auto grammar = format.grammar(text, rules_)) {
    if (!prefill.empty())
      blamed.refuse("cannot end with the assistant's turn when a format or a call is required");
    task.options.grammar = model_.grammars.bind(*grammar);
  }
  task.options.spell = [&model = model_, continues = !prefill.empty()](Token token,
                                                                       bool starts_text) {
    const bool is_hidden =
        model.tokenizer.is_special(token) && !model.reply_format->is_marker(token);
    return is_hidden ? "" : model.tokenizer.piece(token, starts_text && !continues);
  };
  return [&format, text = std::move(text), rules = rules_] { return format.parser(text, rules); };
}

}  // namespace sprat::server
