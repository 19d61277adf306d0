#include "sprat/server/protocols/chat_request.h"

#include "sprat/base/error.h"
#include "sprat/base/json.h"

namespace sprat::server {
namespace {

void expect_plain_name(std::string_view name, const Field& blamed) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
  };
  if (name.empty() || name.size() > 256 || !std::ranges::all_of(name, is_plain)) {
    blamed.reject("1 to 256 letters, digits, dots, dashes and underscores");
  }
}

const TextModel* with_template(const TextModel& model, const Field& body) {
  if (!model.chat_template) {
    body["model"].refuse("has no chat template; use /v1/completions, or serve it with --template");
  }
  return &model;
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
    : Chat(*with_template(model, body)), task(read_sampling(body, model, model.reply_end_tokens)) {
  const Field extras = body["chat_template_kwargs"];
  if (extras.present()) variables = extras.object();
  for (const char* own : {"messages", "tools", "add_generation_prompt"}) extras[own].expect_only();
}

void ChatRequest::add_tool(const Field& function, const Field& parameters,
                           std::string_view name_prefix) {
  const std::string name = std::string(name_prefix) + function["name"].text();
  expect_plain_name(name, function["name"]);
  Chat::add_tool(name, function["description"].text_or(""),
                 parameters.present() ? parameters.object() : Body());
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
  try {
    Chat::choose_tools(mode);
  } catch (const Error& error) {
    if (!has_tools()) throw Refusal(400, error.what(), "tool_choice");
    if (error.fault() != Fault::unsupported) throw;
    throw Refusal(400, formatted("{}; serve it with another --template", error.what()), "tools");
  }
}

void ChatRequest::choose_tool(const Field& name) {
  choose_tools("required");
  if (!has_tool(name.text())) name.reject("the name of one of the tools");
  Chat::choose_tool(name.text());
}

void ChatRequest::choose_as_openai(const Field& body, bool is_nested) {
  const Field choice = body["tool_choice"];
  if (choice.value().is_object()) {
    choice["type"].one_of({"function"});
    choose_tool((is_nested ? choice["function"] : choice)["name"]);
  } else {
    choose_tools(choice.present() ? choice.one_of({"none", "auto", "required"}) : "auto");
  }
  parallel_calls = body["parallel_tool_calls"].boolean_or(true);
}

void ChatRequest::set_format(const Field& type, const Field& given) {
  if (type.one_of({"text", "json_object", "json_schema"}) == "text") return;
  const bool takes_any = type.is("json_object") && !given.present();
  schema = takes_any ? R"({"type": "object"})" : dumped(given.object());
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

// A conversation that takes a template over its limits would do so again, so that is no 503.
std::string ChatRequest::rendered() const {
  try {
    return prompt_text();
  } catch (const Error& error) {
    // What comes before the line is the path of a file, which clients need not learn.
    const std::string_view message = error.what();
    const size_t line = message.find(", line ");
    if (line == message.npos || error.fault() == Fault::file) throw;
    throw Refusal(400, formatted("the chat template{}", message.substr(line)));
  }
}

std::vector<Token> ChatRequest::tokens() const {
  return model_.tokenizer.encode(rendered(), {.add_special = false});
}

MakeParser ChatRequest::finish(const Field& blamed) {
  if (turns.empty()) blamed.refuse("should have at least one message");
  std::string text = rendered();
  expect_room(task.prompts.emplace_back(prompt_of(text)), model_, blamed);
  MakeParser make_parser = prepare_reply(std::move(text), task.options);
  if (task.options.grammar && !prefill.empty())
    blamed.refuse("cannot end with the assistant's turn when a format or a call is required");
  return make_parser;
}

}  // namespace sprat::server
