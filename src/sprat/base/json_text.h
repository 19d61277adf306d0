#pragma once

#include <string_view>

#include "sprat/base/error.h"

namespace sprat {

/// Call this on whatever goes to nlohmann's parser, which takes a NUL for the end of the text and
/// ignores the rest.
inline void expect_no_nul_in_json(Fault fault, std::string_view text, std::string_view source) {
  if (const size_t at = text.find('\0'); at != text.npos) {
    fail(fault, "{} is not valid JSON: byte {} is a NUL, as in UTF-16; use UTF-8", source, at + 1);
  }
}

}  // namespace sprat
