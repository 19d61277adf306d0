#include "sprat/text/replies/tag_reader.h"

#include <utility>

namespace sprat::replies {

TagReader::TagReader(const CallSyntax& syntax, const ToolSet& tools, std::string function,
                     bool is_exact)
    : syntax_(syntax),
      tools_(tools),
      function_(std::move(function)),
      is_exact_(is_exact),
      key_({syntax.tags.key}),
      close_({syntax.tags.closes}),
      enders_(syntax.tail) {
  if (!syntax.closes.empty()) enders_.push_back(syntax.closes);
  followers_ = enders_;
  followers_.push_back(syntax.tags.key);
  followers_ = joined(close_, followers_);
}

Progress TagReader::read(std::string_view& text, bool ended, std::string& json) {
  Progress step = Progress::done;
  while (step == Progress::done && state_ != State::closed) {
    if (text.empty() && !ended) return Progress::more;
    if (state_ == State::padding) {
      if (text.starts_with(syntax_.tags.padding)) text.remove_prefix(syntax_.tags.padding.size());
      state_ = State::literal;
      if (types_ == Types::text) restart_as_text(json);
      continue;
    }
    step = state_ == State::key       ? read_key(text, ended, json)
           : state_ == State::literal ? read_literal(text, ended, json)
           : state_ == State::text    ? read_text(text, ended, json)
                                      : end_literal(text, ended, json);
  }
  return step;
}

Progress TagReader::read_key(std::string_view& text, bool ended, std::string& json) {
  if (starts_blank(text)) {
    text.remove_prefix(1);
    return Progress::done;
  }
  const Match key = match(key_, text, ended);
  if (key.progress == Progress::failed) {
    const Match end = match(enders_, text, ended);
    if (!end.found()) return end.progress;
    json += is_first_ ? "{}" : "}";
    state_ = State::closed;
    return Progress::done;
  }
  if (key.waits()) return Progress::more;
  json += (std::exchange(is_first_, false) ? "{" : ",") + json_quote(key.capture) + ":";
  types_ = tools_.types_of(function_, key.capture);
  text.remove_prefix(key.length);
  literal_ = LiteralReader();
  written_.clear();
  converted_.clear();
  state_ = State::padding;
  return Progress::done;
}

Progress TagReader::read_literal(std::string_view& text, bool ended, std::string& json) {
  // Quotes and parentheses are part of a string, and a stray one must not swallow the closing tag.
  const bool may_be_text = (types_ & Types::text) != 0;
  if (may_be_text && converted_.empty() && !text.empty()) {
    const std::string_view starts = (types_ & (Types::array | Types::object)) != 0
                                        ? "-0123456789tfnTFN[{"
                                        : "-0123456789tfnTFN";
    if (starts.find(text[0]) == std::string_view::npos) return restart_as_text(json);
  }
  const std::string_view before = text;
  const Progress progress = literal_.read(text, ended, converted_);
  written_ += before.substr(0, before.size() - text.size());
  if (progress == Progress::more) return progress;
  if (progress == Progress::failed || (may_be_text && (Types::of(converted_) & types_) == 0)) {
    return restart_as_text(json);
  }
  state_ = State::after_literal;
  return Progress::done;
}

Progress TagReader::end_literal(std::string_view& text, bool ended, std::string& json) {
  const Match close = match_close(text, ended);
  if (close.waits()) return Progress::more;
  if (close.found()) {
    json += converted_;
    text.remove_prefix(close.length);
    state_ = State::key;
    return Progress::done;
  }
  if ((types_ & Types::text) != 0 || !starts_blank(text)) return restart_as_text(json);
  written_ += text[0];
  text.remove_prefix(1);
  return Progress::done;
}

Progress TagReader::restart_as_text(std::string& json) {
  json += '"';
  for (const char letter : written_) append_escaped(json, letter);
  state_ = State::text;
  return Progress::done;
}

Progress TagReader::read_text(std::string_view& text, bool ended, std::string& json) {
  if (text.empty()) return Progress::failed;
  const Match close = match_close(text, ended);
  if (close.waits()) return Progress::more;
  if (close.found()) {
    json += '"';
    state_ = State::key;
  } else {
    append_escaped(json, text[0]);
  }
  text.remove_prefix(close.found() ? close.length : 1);
  return Progress::done;
}

// Nothing is escaped, so a closing tag counts only if what follows it belongs to the call.
Match TagReader::match_close(std::string_view text, bool ended) const {
  const size_t padding = text.starts_with(syntax_.tags.padding) ? syntax_.tags.padding.size() : 0;
  if (is_exact_ && padding < syntax_.tags.padding.size()) return {};
  text.remove_prefix(padding);
  Match close = match(close_, text, ended);
  if (close.found()) close.progress = match(followers_, text, ended).progress;
  close.length += padding;
  return close;
}

}  // namespace sprat::replies
