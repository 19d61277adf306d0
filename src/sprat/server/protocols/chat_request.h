// A conversation as the fields of a request give it, and the task that it becomes.
#pragma once

#include "sprat/runtime/chat.h"
#include "sprat/server/protocols/call.h"

namespace sprat::server {

class ChatRequest : public Chat {
 public:
  /// Reads the fields of read_sampling(), and chat_template_kwargs. Throws if there is no template.
  ChatRequest(const Field& body, const TextModel& model);

  /// Takes `name` and `description` from the field.
  void add_tool(const Field& function, const Field& parameters, std::string_view name_prefix = {});
  /// Whether a tool is of another type than the protocol's `plain` one, such as web search. Agents
  /// offer those by default and fail if they are refused, so they are only reported.
  bool leaves_out(const Field& type, std::string_view plain);
  void report_left_out(Visit& visit) const;
  /// As those of a Chat, with refusals that name their field.
  void choose_tools(std::string_view mode);
  void choose_tool(const Field& name);
  /// From OpenAI's `tool_choice` and `parallel_tool_calls`. If `is_nested`, a chosen tool has its
  /// name under `function`.
  void choose_as_openai(const Field& body, bool is_nested);
  /// From OpenAI's text, json_object or json_schema. The last needs a `given` schema.
  void set_format(const Field& type, const Field& given);
  void set_effort(const Field& effort);
  /// For the template. What chat_template_kwargs says stays.
  void set_variable(const std::string& name, Body value) {
    variables.emplace(name, std::move(value));
  }

  /// The prompt's tokens alone.
  std::vector<Token> tokens() const;
  /// Completes `task`, and returns a maker of parsers for its choices. `blamed` is the field that
  /// held the conversation.
  MakeParser finish(const Field& blamed);

  Task task;

 private:
  std::string rendered() const;

  std::set<std::string> left_out_;
};

/// A string, or the text of an array of parts, which `types` names. Other parts are refused.
std::string read_content(const Field& content, std::initializer_list<std::string_view> types);

}  // namespace sprat::server
