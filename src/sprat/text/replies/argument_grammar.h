#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sprat/text/grammar/grammar.h"
#include "sprat/text/replies/syntax.h"

namespace sprat::replies {

struct ToolGrammar {
  std::string name;
  Grammar arguments;
};

/// The arguments that each of `tools` takes, or `only` that one, as `syntax` spells them. Never
/// empty. Throws, naming the tool, for a schema that is wrong or that cannot be enforced.
std::vector<ToolGrammar> argument_grammars(const CallSyntax& syntax, std::string_view tools,
                                           const std::optional<std::string>& only);

}  // namespace sprat::replies
