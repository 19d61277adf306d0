#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sprat/text/replies/event_writer.h"
#include "sprat/text/replies/reply_rules.h"
#include "sprat/text/replies/tag_reader.h"

namespace sprat::replies {

/// Reads the calls of one reply. Whatever it leaves in the text is for the caller.
class CallReader {
 public:
  /// Keeps references to `syntax` and `events`.
  CallReader(const CallSyntax& syntax, const ReplyRules& rules, EventWriter& events);

  /// Takes the start of a run of calls, if `text` begins with one.
  Progress open(std::string_view& text, bool ended, bool begins_message);
  /// Goes on with that run. It has `failed` if what it left is not the start of a message.
  Progress read(std::string_view& text, bool ended);

 private:
  enum class State { arguments, object, tail, after };
  /// What leads a call: its head, or only the brace of an object that must be read whole.
  struct Lead {
    Marker head, object;
  };

  Lead lead_after(const Marker& before) const;
  Progress begin_call(const Lead& lead, std::string_view& text, bool ended);
  Progress read_arguments(std::string_view& text, bool ended);
  Progress read_object(std::string_view& text, bool ended);
  bool add_object_as_call();
  void add_call(std::string_view name);

  const CallSyntax& syntax_;
  EventWriter& events_;
  ToolSet tools_;
  bool parallel_, is_forced_;
  Lead first_, next_;
  bool has_called_ = false;

  State state_ = State::after;
  LiteralReader literal_;
  std::optional<TagReader> tags_;
  /// An object that may yet prove to be content, as it was written and as JSON.
  std::string written_, converted_;
};

}  // namespace sprat::replies
