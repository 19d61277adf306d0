#include "sprat/text/replies/reply_reader.h"

#include <utility>

#include "sprat/base/utf8.h"

namespace sprat::replies {

bool ends_with_marker(std::string_view prompt, std::string_view marker) {
  return trimmed(prompt).ends_with(trimmed(marker));
}

ReplyReader::ReplyReader(const Framing& framing, const CallSyntax* syntax, std::string_view prompt,
                         const ReplyRules& rules, ReplyEcho echo)
    : framing_(framing),
      opens_({framing.opens}),
      closes_({framing.closes}),
      has_schema_(rules.schema.has_value()),
      echo_(std::move(echo)),
      state_(ends_with_marker(prompt, framing.opens) ? State::thinking : State::content) {
  if (syntax != nullptr && rules.calls != ReplyRules::Calls::never) {
    calls_.emplace(*syntax, rules, events_);
  }
  if (ends_with_marker(prompt, framing.closes)) events_.interrupt();
}

std::vector<ReplyEvent> ReplyReader::push(std::string_view text) {
  unfinished_ += text;
  const size_t whole = unfinished_.size() - unfinished_utf8(unfinished_);
  unread_ += repair_utf8(std::string_view(unfinished_).substr(0, whole));
  unfinished_.erase(0, whole);
  return read(false);
}

std::vector<ReplyEvent> ReplyReader::finish() {
  unread_ += repair_utf8(std::exchange(unfinished_, ""));
  return read(true);
}

std::vector<ReplyEvent> ReplyReader::read(bool ended) {
  std::string_view text = unread_;
  while ((!text.empty() || state_ == State::calls) && step(text, ended)) continue;
  unread_.erase(0, unread_.size() - text.size());
  return events_.take(ended);
}

bool ReplyReader::step(std::string_view& text, bool ended) {
  if (state_ == State::calls) {
    const Progress progress = calls_->read(text, ended);
    if (progress == Progress::more) return false;
    state_ = State::content;
    begins_message_ = progress == Progress::done;
    return true;
  }
  Progress progress = Progress::failed;
  if (state_ != State::verbatim && !starts_blank(text)) {
    progress = read_marker(text, ended);
    if (progress == Progress::failed && state_ == State::content && calls_) {
      progress = calls_->open(text, ended, begins_message_);
      if (progress == Progress::done) state_ = State::calls;
    }
  }
  if (progress == Progress::failed) read_text(text);
  return progress != Progress::more;
}

Progress ReplyReader::read_marker(std::string_view& text, bool ended) {
  const struct {
    const Marker& marker;
    bool applies;
    State next;
  } moves[] = {{opens_, begins_message_, State::thinking},
               {closes_, begins_message_ || state_ == State::thinking, State::content},
               {framing_.answer, begins_message_, State::content},
               {framing_.breaks, true, State::content}};
  for (const auto& [marker, applies, next] : moves) {
    const Match found = applies ? match(marker, text, ended) : Match();
    if (found.progress == Progress::failed) continue;
    if (found.waits()) return Progress::more;
    if (echo_) echo_(text.substr(0, found.length), true);
    text.remove_prefix(found.length);
    events_.interrupt();
    state_ = next;
    begins_message_ = true;
    return Progress::done;
  }
  return Progress::failed;
}

// Takes a run of blanks, or text up to the next bracket: within a message, no marker starts
// otherwise.
void ReplyReader::read_text(std::string_view& text) {
  const bool is_blank = starts_blank(text);
  size_t length = is_blank ? text.find_first_not_of(blanks) : text.find_first_of("<[", 1);
  length = std::min(length, text.size());
  const bool is_thinking = state_ == State::thinking;
  events_.add_text(is_thinking ? ReplyEvent::Kind::reasoning : ReplyEvent::Kind::content,
                   text.substr(0, length));
  if (echo_) echo_(text.substr(0, length), is_thinking);
  text.remove_prefix(length);
  if (is_blank) return;
  begins_message_ = false;
  if (has_schema_ && !is_thinking) state_ = State::verbatim;
}

}  // namespace sprat::replies
