#pragma once

#include "sprat/text/chat_template.h"
#include "sprat/text/replies/syntax.h"

namespace sprat::replies {

struct Detected {
  /// Never null.
  const Framing* framing = nullptr;
  /// Null if the template's calls are in no syntax of ours.
  const CallSyntax* calls = nullptr;
  bool shows_tools = false;
  bool writes_calls = false;
};

/// Learns a template's ways by rendering small conversations. One that fails shows nothing.
Detected detect(const ChatTemplate& chat);

}  // namespace sprat::replies
