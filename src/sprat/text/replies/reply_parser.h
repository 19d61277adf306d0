#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace sprat {

/// A piece of what a reply means, without the markers and the space that its syntax adds.
struct ReplyEvent {
  enum class Kind {
    reasoning,
    content,
    call,       ///< begins a tool call; the text is the function's whole name
    arguments,  ///< of the latest call; together they are one JSON object
  };

  Kind kind;
  /// Whole UTF-8 characters, and never empty.
  std::string text;

  bool operator==(const ReplyEvent&) const = default;
};

/// Receives a reply's text outside calls as it was written, as soon as its side is known. Thinking
/// and all markers are `aside`.
using ReplyEcho = std::function<void(std::string_view text, bool aside)>;

/// Reads one reply as it streams. What the events add up to does not depend on how the text is cut.
/// No text makes it throw, and none is lost: what turns out not to be a call is content. A call
/// that goes wrong after it was announced keeps its unfinished arguments, so that no client runs
/// it, and the rest of its text is content.
class ReplyParser {
 public:
  virtual ~ReplyParser() = default;

  virtual std::vector<ReplyEvent> push(std::string_view text) = 0;
  /// Gives what was held back. The arguments of a call that was cut short may be unfinished.
  virtual std::vector<ReplyEvent> finish() = 0;
};

}  // namespace sprat
