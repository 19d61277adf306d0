#pragma once

namespace sprat {

/// How many positions of a sequence one page of the cache holds.
inline constexpr int page_positions = 32;

}  // namespace sprat
