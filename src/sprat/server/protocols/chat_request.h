// A conversation, whichever protocol brought it, and the task that it becomes.
#pragma once

#include "sprat/server/protocols/call.h"

namespace sprat::server {

class ChatRequest {
 public:
  struct ToolCall {
    std::string id;
    std::string name;
    /// JSON.
    std::string arguments;
  };

  struct Turn {
    /// "system", "user", "assistant" or "tool".
    std::string role;
    std::string content;
    std::string reasoning;
    std::vector<ToolCall> calls;
    /// Of the call that a tool's turn answers.
    std::string call_id;
    std::string name;
  };

  /// Reads the fields of read_sampling(), and chat_template_kwargs. Throws if there is no template.
  ChatRequest(const Field& body, const TextModel& model);

  /// Takes `name` and `description` from the field.
  void add_tool(const Field& function, const Field& parameters, std::string_view name_prefix = {});
  /// Whether a tool is of another type than the protocol's `plain` one, such as web search. Agents
  /// offer those by default and fail if they are refused, so they are only reported.
  bool leaves_out(const Field& type, std::string_view plain);
  void report_left_out(Visit& visit) const;
  /// `mode` is "none", "auto" or "required". This and the next follow add_tool().
  void choose_tools(std::string_view mode);
  /// Requires a call of the tool that the field names.
  void choose_tool(const Field& name);
  /// From OpenAI's text, json_object or json_schema. The last needs `schema`.
  void set_format(const Field& type, const Field& schema);
  void set_effort(const Field& effort);
  /// For the template. What chat_template_kwargs says stays.
  void set_variable(const std::string& name, Body value) {
    variables_.emplace(name, std::move(value));
  }

  /// The prompt's tokens alone.
  std::vector<Token> tokens() const;
  /// Completes `task`, and returns a maker of parsers for its choices. `blamed` is the field that
  /// held the conversation.
  std::function<std::unique_ptr<ReplyParser>()> finish(const Field& blamed);

  std::vector<Turn> turns;
  /// What the reply already begins with.
  std::string prefill;
  bool parallel_calls = true;
  Task task;

 private:
  std::string prompt_text() const;
  std::string render(std::vector<Turn> all) const;
  std::string render_as_given(std::span<const Turn> all) const;
  std::vector<int64_t> likely_partings(std::span<const Token> prompt) const;

  const TextModel& model_;
  Body variables_ = Body::object();
  Body tools_ = Body::array();
  std::optional<std::string> tool_instructions_;
  std::set<std::string> left_out_;
  ReplyRules rules_;
};

/// A string, or the text of an array of parts, which `types` names. Other parts are refused.
std::string read_content(const Field& content, std::initializer_list<std::string_view> types);

}  // namespace sprat::server
