#pragma once

#include <optional>
#include <string>

#include "sprat/text/replies/call_reader.h"

namespace sprat::replies {

/// Whether `prompt` ends with `marker`, but for blanks.
bool ends_with_marker(std::string_view prompt, std::string_view marker);

/// The parser of every syntax. It follows the framing, and hands calls to a `CallReader`.
class ReplyReader final : public ReplyParser {
 public:
  /// Keeps references to `framing` and to `syntax`, which may be null.
  ReplyReader(const Framing& framing, const CallSyntax* syntax, std::string_view prompt,
              const ReplyRules& rules, ReplyEcho echo = {});

  std::vector<ReplyEvent> push(std::string_view text) override;
  std::vector<ReplyEvent> finish() override;

 private:
  enum class State {
    thinking,
    content,
    calls,
    verbatim,  ///< content under a schema, whose strings may hold anything
  };

  std::vector<ReplyEvent> read(bool ended);
  /// False if it needs more text.
  bool step(std::string_view& text, bool ended);
  Progress read_marker(std::string_view& text, bool ended);
  void read_text(std::string_view& text);

  const Framing& framing_;
  Marker opens_, closes_;
  bool has_schema_;
  ReplyEcho echo_;
  EventWriter events_;
  std::optional<CallReader> calls_;

  State state_;
  /// Whether only blanks have come since the start or the last marker.
  bool begins_message_ = true;
  std::string unfinished_;  ///< the start of a character
  std::string unread_;      ///< whole characters
};

}  // namespace sprat::replies
