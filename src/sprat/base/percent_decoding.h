#pragma once

#include <string>
#include <string_view>

namespace sprat {

/// A part of a URL, with each %XX replaced by its byte.
std::string percent_decoded(std::string_view text);

}  // namespace sprat
