#pragma once

#include <optional>
#include <string_view>

#include "sprat/text/grammar/text_set.h"

namespace sprat::grammars {

/// Strings that are valid in a JSON Schema `format`: its usual spellings, not its rarest. Nothing
/// if the format is unknown.
std::optional<TextSet> texts_of_format(std::string_view name, Budget& budget);

}  // namespace sprat::grammars
