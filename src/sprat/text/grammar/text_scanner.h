#pragma once

#include "sprat/text/grammar/scanner.h"
#include "sprat/text/grammar/text_set.h"

namespace sprat::grammars {

enum class Spelling {
  plain,  ///< as UTF-8
  json,   ///< between quotes, with JSON's escapes
};

/// Reads one text of the set. Null if the set is empty.
std::unique_ptr<Scanner> text_scanner(TextSet set, Spelling spelling, Budget& budget);

}  // namespace sprat::grammars
