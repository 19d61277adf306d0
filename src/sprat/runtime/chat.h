// A conversation, whichever front brought it, and the prompt and the rules that it becomes.
#pragma once

#include "sprat/runtime/ordered_json.h"
#include "sprat/runtime/text_model.h"

namespace sprat {

class Chat {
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

  /// Throws if the model has no template. It must outlive this, and all that this returns.
  explicit Chat(const TextModel& model);

  /// `parameters` is a JSON Schema, or null for none.
  void add_tool(const std::string& name, const std::string& description, OrderedJson parameters);
  bool has_tools() const { return !tools_.empty(); }
  bool has_tool(std::string_view name) const;
  /// `mode` is "none", "auto" or "required". This and the next follow add_tool(), and throw
  /// Fault::unsupported if the template cannot show calls.
  void choose_tools(std::string_view mode);
  /// Requires a call of this one.
  void choose_tool(const std::string& name);

  std::string prompt_text() const;
  /// These two take that text.
  Prompt prompt_of(std::string_view text) const;
  /// Sets the grammar and the spelling of `options`.
  MakeParser prepare_reply(std::string prompt_text, GenerationOptions& options) const;

  std::vector<Turn> turns;
  /// What the reply already begins with.
  std::string prefill;
  /// For the template.
  OrderedJson variables = OrderedJson::object();
  /// A JSON Schema that the reply's content must fit.
  std::optional<std::string> schema;
  bool parallel_calls = true;

 protected:
  const TextModel& model_;

 private:
  std::string render(std::vector<Turn> all) const;
  std::string render_as_given(std::span<const Turn> all) const;
  std::vector<int64_t> likely_partings(std::span<const Token> prompt) const;

  OrderedJson tools_ = OrderedJson::array();
  std::optional<std::string> tool_instructions_;
  ReplyRules rules_;
};

}  // namespace sprat
