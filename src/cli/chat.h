#pragma once

#include "cli/conversation.h"

namespace sprat::cli {

/// Talks with the user on the terminal until they leave.
void chat(Conversation& conversation, Sequence& sequence);

}  // namespace sprat::cli
