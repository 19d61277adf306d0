// What a record means, whichever columns it has.
#pragma once

#include "sprat/text/chat_writer.h"

namespace sprat::train::data {

struct Message {
  ChatWriter::Turn turn;
  /// Only ever a reply.
  bool learned = false;
};

struct Tool {
  std::string name;
  std::string description;
  OrderedJson parameters;
};

struct Example {
  /// With no template, a completion follows its prompt at once, and an answer on a new line.
  enum class Kind { text, completion, answer, chat };

  Kind kind;
  /// For a text, in place of the rest.
  std::string text;
  std::vector<Message> messages;
  std::vector<Tool> tools;
  OrderedJson variables = OrderedJson::object();
};

/// Errors name the field, and leave the file and the line to the caller.
Example read_example(std::string_view json);

/// A column's name as it is compared, in lower case and without the space around it.
std::string column_name(std::string_view written);
bool is_known_column(std::string_view name);
/// Whether a record could be read from these columns.
bool has_layout(const std::vector<std::string>& names);
inline constexpr std::string_view wanted_columns =
    "text, prompt and completion, instruction and output, messages, or conversations";

}  // namespace sprat::train::data
