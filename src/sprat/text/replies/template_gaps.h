// Text for what some templates leave to their users.
#pragma once

#include <string>
#include <string_view>

#include "sprat/text/replies/syntax.h"

namespace sprat::replies {

/// Shows a model `tools`, and how to call one. For a syntax whose arguments are JSON.
std::string instructions_in(const CallSyntax& syntax, std::string_view tools);

/// OpenAI's `tool_calls` as the model would have written them. For a syntax whose arguments are
/// JSON or Python.
std::string calls_in(const CallSyntax& syntax, std::string_view tool_calls);

}  // namespace sprat::replies
