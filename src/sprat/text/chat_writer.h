// Turns and tools as a model's template writes them, for serving and for training alike.
#pragma once

#include "sprat/text/chat_template.h"
#include "sprat/text/ordered_json.h"
#include "sprat/text/replies/reply_format.h"

namespace sprat {

class ChatWriter {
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

  /// Both must outlive this.
  ChatWriter(const ChatTemplate& chat, const ReplyFormat& format)
      : template_(chat), format_(format) {}

  /// `parameters` is a JSON Schema, or null for none.
  void add_tool(const std::string& name, const std::string& description, OrderedJson parameters);
  bool has_tools() const { return !tools_.empty(); }
  bool has_tool(std::string_view name) const;
  const OrderedJson& tools() const { return tools_; }
  /// Follows add_tool(). Puts the tools in the system turn, if the template would not show them.
  void describe_tools();
  /// Whether the model is shown the tools, and its calls can be read. Follows describe_tools().
  bool can_call() const { return tool_instructions_ || format_.knows_calls(); }

  /// With `opens_reply`, the text ends with the prompt for the assistant's next turn.
  std::string render(std::vector<Turn> all, bool opens_reply = true) const;

  /// For the template.
  OrderedJson variables = OrderedJson::object();

 private:
  std::string render_as_given(std::span<const Turn> all, bool opens_reply) const;

  const ChatTemplate& template_;
  const ReplyFormat& format_;
  OrderedJson tools_ = OrderedJson::array();
  std::optional<std::string> tool_instructions_;
};

}  // namespace sprat
