#pragma once

#include "sprat/text/replies/reply_parser.h"

namespace sprat::replies {

/// Gathers events, and drops the blanks that only lay markers out.
class EventWriter {
 public:
  /// Reasoning or content. Blanks at its end wait to see what follows.
  void add_text(ReplyEvent::Kind kind, std::string_view text);
  void add(ReplyEvent::Kind kind, std::string_view text);
  /// Notes that a marker or a call came here.
  void interrupt() { interrupted_ = true; }

  /// The events since the last time.
  std::vector<ReplyEvent> take(bool ended);

 private:
  struct Side {
    std::string held;
    bool has_begun = false;
  };

  std::vector<ReplyEvent> events_;
  Side reasoning_, content_;
  bool interrupted_ = false;
};

}  // namespace sprat::replies
