#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sprat::tokenization {

/// Models are trained with patterns that know Unicode 16, and PCRE2 10.42 knows Unicode 14. This
/// replaces each character added in between by an older one of the same category and length, so
/// that a pattern matches at the same offsets. Nothing if `text` has no such character.
std::optional<std::string> with_older_characters(std::string_view text);

}  // namespace sprat::tokenization
