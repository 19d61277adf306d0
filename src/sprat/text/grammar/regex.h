#pragma once

#include "sprat/text/grammar/automaton.h"

namespace sprat::grammars {

/// The texts in which `pattern` matches somewhere. Errors name the budget's subject.
Automaton texts_matching(std::string_view pattern, Budget& budget);

}  // namespace sprat::grammars
