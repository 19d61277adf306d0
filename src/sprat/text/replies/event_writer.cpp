#include "sprat/text/replies/event_writer.h"

#include <utility>

#include "sprat/text/replies/marker.h"

namespace sprat::replies {

void EventWriter::add_text(ReplyEvent::Kind kind, std::string_view text) {
  const bool is_reasoning = kind == ReplyEvent::Kind::reasoning;
  Side& side = is_reasoning ? reasoning_ : content_;
  const size_t first = text.find_first_not_of(blanks);
  side.held += text.substr(0, first);
  if (first == std::string_view::npos) return;

  if (side.has_begun) {
    if (interrupted_ && side.held.empty()) side.held = "\n";  // or two messages would run together
  } else if (is_reasoning || interrupted_) {
    const size_t line = is_reasoning ? std::string::npos : side.held.rfind('\n');
    side.held.erase(0, line == std::string::npos ? line : line + 1);  // indentation is content
  }
  const size_t end = text.find_last_not_of(blanks) + 1;
  add(kind, side.held);
  add(kind, text.substr(first, end - first));
  side.held = text.substr(end);
  side.has_begun = true;
  interrupted_ = false;
}

void EventWriter::add(ReplyEvent::Kind kind, std::string_view text) {
  if (text.empty()) return;
  if (events_.empty() || events_.back().kind != kind || kind == ReplyEvent::Kind::call) {
    events_.push_back({kind, ""});
  }
  events_.back().text += text;
}

std::vector<ReplyEvent> EventWriter::take(bool ended) {
  if (ended && !interrupted_) add(ReplyEvent::Kind::content, std::exchange(content_.held, ""));
  return std::exchange(events_, {});
}

}  // namespace sprat::replies
