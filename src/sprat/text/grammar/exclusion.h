#pragma once

#include <optional>
#include <set>
#include <string>

#include "sprat/text/grammar/conjunction.h"

namespace sprat::grammars {

/// Tries to prove that no value which fits `chosen` fits `other`, as oneOf needs. A discriminator
/// with a default is optional, and yet tells the two apart only where it is written. So the proof
/// may rest on some properties being present, which it returns.
std::optional<std::set<std::string>> prove_exclusion(const Conjunction& chosen,
                                                     const Conjunction& other, Budget& budget);

}  // namespace sprat::grammars
