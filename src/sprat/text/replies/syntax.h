// How model families mark thinking and write tool calls. The same descriptions drive detection,
// parsing and grammars.
#pragma once

#include <span>
#include <string_view>

#include "sprat/text/replies/marker.h"

namespace sprat::replies {

/// What divides a reply into thinking and the rest.
struct Framing {
  /// In a template's output, shows that it uses this framing.
  std::string sign;
  /// Thinking opens only at the start of a reply, or straight after another marker.
  std::string opens, closes;
  /// What the model writes after `closes`, before its next message.
  std::string resumes;
  /// Leads content, where messages have headers.
  Marker answer;
  /// Ends a message wherever it is.
  Marker breaks;
  /// Tokens that end a reply.
  std::vector<std::string> ends;
};

/// How arguments are spelt.
enum class Arguments {
  json,    ///< {"key": "text"}
  python,  ///< (key='text')
  gemma,   ///< {key:<|"|>text<|"|>}
  tags,    ///< see `Tags`
};

inline constexpr std::string_view gemma_quote = "<|\"|>";

/// Each argument is `key padding VALUE padding closes`. Strings are raw, and the rest is JSON.
struct Tags {
  std::string key, padding, closes;
};

/// Calls are `opens head ARGUMENTS tail`, then `between head ARGUMENTS tail` for each further one,
/// then `closes`.
struct CallSyntax {
  std::string_view name;
  /// Only the first spelling is written.
  Marker opens = {""};
  Marker head;
  Arguments arguments = Arguments::json;
  Tags tags;
  Marker tail = {""};
  /// Empty if a reply holds only one call.
  Marker between;
  std::string closes;

  /// Whether a call is one JSON object, whose members a model may put in any order.
  bool is_object = false;
  /// Whether calls can only begin a message.
  bool begins_message = false;
  /// Whether only the name of a known tool tells a call from content.
  bool is_unmarked = false;
  /// In a prompt, names this syntax for a template that never writes calls itself. See
  /// `calls_in` for which syntaxes can have these.
  std::vector<std::string> signs;
  /// Tokens that end a reply.
  std::vector<std::string> ends;

  /// `before`, a head, and the first character of the arguments.
  Marker head_after(const Marker& before) const;
};

/// The last is assumed of a template that shows none.
std::span<const Framing> framings();
/// In the order in which they are tried.
std::span<const CallSyntax> call_syntaxes();

}  // namespace sprat::replies
