#pragma once

#include <string>
#include <string_view>

#include "sprat/text/replies/literal_reader.h"
#include "sprat/text/replies/syntax.h"
#include "sprat/text/replies/tool_set.h"

namespace sprat::replies {

/// Turns one call's arguments, written as `Tags`, into a JSON object as they arrive. A value is a
/// string unless it reads as something else that the tool's schema allows.
class TagReader {
 public:
  /// Keeps references to `syntax` and `tools`. Unless `is_exact`, padding may be missing.
  TagReader(const CallSyntax& syntax, const ToolSet& tools, std::string function, bool is_exact);

  /// As `LiteralReader::read`. It stops before the call's tail.
  Progress read(std::string_view& text, bool ended, std::string& json);

 private:
  enum class State { key, padding, literal, after_literal, text, closed };

  // Each takes one step, and is `done` if it moved on.
  Progress read_key(std::string_view& text, bool ended, std::string& json);
  Progress read_literal(std::string_view& text, bool ended, std::string& json);
  Progress end_literal(std::string_view& text, bool ended, std::string& json);
  Progress read_text(std::string_view& text, bool ended, std::string& json);
  Progress restart_as_text(std::string& json);
  Match match_close(std::string_view text, bool ended) const;

  const CallSyntax& syntax_;
  const ToolSet& tools_;
  std::string function_;
  bool is_exact_;
  Marker key_, close_;
  Marker enders_;     ///< of the arguments
  Marker followers_;  ///< of a value
  State state_ = State::key;
  bool is_first_ = true;

  unsigned types_ = Types::any;
  LiteralReader literal_;
  /// A value that may yet prove to be a string, as it was written and as JSON.
  std::string written_, converted_;
};

}  // namespace sprat::replies
