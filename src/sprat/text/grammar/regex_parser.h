#pragma once

#include <string_view>
#include <vector>

#include "sprat/text/grammar/budget.h"
#include "sprat/text/grammar/code_set.h"
#include "sprat/text/grammar/counts.h"

namespace sprat::grammars {

/// A regular expression as a tree, of bounded depth.
struct Regex {
  enum class Kind { character, sequence, choice, repeat, start, end, ahead, not_ahead };

  Kind kind;
  std::vector<Regex> parts;
  CodeSet codes;
  Counts counts;
};

/// Reads ECMAScript's syntax. Errors name the budget's subject.
Regex parse_regex(std::string_view pattern, Budget& budget);

}  // namespace sprat::grammars
