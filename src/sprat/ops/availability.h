// The objection of an algorithm that can run no call on this machine, for want of a library or of a
// kind of card. That is no fault of the algorithm's, so checks pass over it.
#pragma once

#include <string>
#include <string_view>

namespace sprat {

inline constexpr std::string_view unavailable_prefix = "it is unavailable, since ";

inline std::string unavailable(std::string_view reason) {
  return std::string(unavailable_prefix).append(reason);
}

inline bool says_unavailable(std::string_view objection) {
  return objection.starts_with(unavailable_prefix);
}

}  // namespace sprat
