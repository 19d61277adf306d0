#pragma once

#include <algorithm>
#include <cstdint>

namespace sprat::grammars {

/// How many of something there may be. Both ends are included.
struct Counts {
  static constexpr int64_t unbounded = INT64_MAX;

  int64_t least = 0;
  int64_t most = unbounded;

  bool has(int64_t count) const { return least <= count && count <= most; }
  Counts operator&(Counts other) const {
    return {std::max(least, other.least), std::min(most, other.most)};
  }
  /// What is left of them after `count`.
  Counts after(int64_t count) const {
    return {std::max<int64_t>(least - count, 0), most == unbounded ? most : most - count};
  }
  /// One more than `count`, except that counts which no bound tells apart are the same.
  int64_t next(int64_t count) const {
    return most == unbounded ? std::min(count + 1, least) : count + 1;
  }
};

}  // namespace sprat::grammars
