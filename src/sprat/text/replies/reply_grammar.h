#pragma once

#include <optional>
#include <string_view>

#include "sprat/text/grammar/grammar.h"
#include "sprat/text/replies/detection.h"
#include "sprat/text/replies/reply_rules.h"

namespace sprat::replies {

/// See `ReplyFormat::grammar`. A model that `thinks` may open the thinking unless the prompt has
/// closed it.
std::optional<Grammar> reply_grammar(const Detected& format, bool thinks, std::string_view prompt,
                                     const ReplyRules& rules);

}  // namespace sprat::replies
