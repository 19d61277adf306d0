#include "sprat/text/replies/call_reader.h"

#include "sprat/base/error.h"

namespace sprat::replies {

CallReader::CallReader(const CallSyntax& syntax, const ReplyRules& rules, EventWriter& events)
    : syntax_(syntax),
      events_(events),
      tools_(rules.tools),
      parallel_(rules.parallel),
      is_forced_(rules.is_forced()),
      first_(lead_after(syntax.opens)),
      next_(lead_after(syntax.between)) {}

CallReader::Lead CallReader::lead_after(const Marker& before) const {
  // A grammar writes only heads, so under one any other object is content and need not wait.
  const bool reads_objects = syntax_.is_object && !is_forced_;
  return {syntax_.head_after(before), reads_objects ? joined(before, {"{"}) : Marker()};
}

Progress CallReader::open(std::string_view& text, bool ended, bool begins_message) {
  if (syntax_.begins_message && !begins_message) return Progress::failed;
  return begin_call(first_, text, ended);
}

Progress CallReader::begin_call(const Lead& lead, std::string_view& text, bool ended) {
  if (has_called_ && !parallel_) return Progress::failed;
  Match start = match(lead.head, text, ended);
  if (start.found() && syntax_.is_unmarked && !tools_.contains(start.capture)) start = {};
  const bool has_head = start.progress != Progress::failed;
  if (!has_head) start = match(lead.object, text, ended);
  if (!start.found()) return start.progress;

  if (has_head) add_call(start.capture);
  if (syntax_.arguments == Arguments::tags) {
    tags_.emplace(syntax_, tools_, std::string(start.capture), is_forced_);
  }
  literal_ = LiteralReader(syntax_.arguments == Arguments::python);
  state_ = has_head ? State::arguments : State::object;
  written_ = text.substr(0, start.length - 1);
  converted_.clear();
  text.remove_prefix(written_.size());
  return Progress::done;
}

Progress CallReader::read(std::string_view& text, bool ended) {
  for (;;) {
    if (state_ == State::arguments || state_ == State::object) {
      const Progress progress =
          state_ == State::object ? read_object(text, ended) : read_arguments(text, ended);
      if (progress != Progress::done) return progress;
    }
    while (starts_blank(text)) text.remove_prefix(1);
    if (text.empty() && !ended) return Progress::more;
    if (state_ == State::after) {
      const Progress next = begin_call(next_, text, ended);
      if (next == Progress::done) continue;
      if (next == Progress::more) return next;
    }
    const bool is_tail = state_ == State::tail;
    const Match end = match(is_tail ? syntax_.tail : Marker{syntax_.closes}, text, ended);
    if (end.waits()) return Progress::more;
    if (end.found()) text.remove_prefix(end.length);
    if (!is_tail) return Progress::done;
    state_ = State::after;
  }
}

Progress CallReader::read_arguments(std::string_view& text, bool ended) {
  std::string json;
  const Progress progress =
      tags_ ? tags_->read(text, ended, json) : literal_.read(text, ended, json);
  events_.add(ReplyEvent::Kind::arguments, json);
  if (progress == Progress::done) state_ = State::tail;
  return progress;
}

Progress CallReader::read_object(std::string_view& text, bool ended) {
  const std::string_view before = text;
  const Progress progress = literal_.read(text, ended, converted_);
  written_ += before.substr(0, before.size() - text.size());
  if (progress == Progress::more) return progress;
  state_ = State::after;
  if (progress == Progress::done && add_object_as_call()) return progress;
  events_.add_text(ReplyEvent::Kind::content, written_);
  return Progress::failed;
}

bool CallReader::add_object_as_call() {
  try {
    std::string name, arguments = "{}";
    for (const auto& [key, value] : Json::parse(converted_, "a call").members()) {
      if (key == "name") {
        name = value.text();
      } else if (key == "arguments" || key == "parameters") {
        const Json decoded = value.is_text() ? Json::parse(value.text(), key) : value;
        if (!decoded.is_object() || arguments != "{}") return false;
        arguments = decoded.dump();
      } else if (key != "id" && key != "type") {
        return false;
      }
    }
    if (!is_name(name) || (syntax_.is_unmarked && !tools_.contains(name))) return false;
    add_call(name);
    events_.add(ReplyEvent::Kind::arguments, arguments);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void CallReader::add_call(std::string_view name) {
  events_.interrupt();
  events_.add(ReplyEvent::Kind::call, name);
  has_called_ = true;
}

}  // namespace sprat::replies
