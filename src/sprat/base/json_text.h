#pragma once

#include <string_view>

#include "sprat/base/error.h"

namespace sprat {

/// Call this on whatever goes to nlohmann's parser, which takes a NUL for the end of the text and
/// ignores the rest.
inline void expect_no_nul_in_json(Fault fault, std::string_view text, std::string_view source) {
  if (const size_t at = text.find('\0'); at != text.npos) {
    fail(fault, "{} is not valid JSON: it has a NUL byte, so it is {}", source,
         at < 2 ? "damaged or in UTF-16, not UTF-8" : "damaged");
  }
}

}  // namespace sprat
