#pragma once

#include <string>
#include <string_view>

namespace sprat::tokenization {

/// Respells a regex written for Oniguruma so that it means the same to PCRE2 in its UTF, UCP and
/// multi-line modes. `is_script` says whether a property's name is that of a script.
std::string to_pcre2(std::string_view source, bool (*is_script)(std::string_view name));

}  // namespace sprat::tokenization
