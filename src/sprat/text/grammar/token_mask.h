#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "sprat/base/token.h"

namespace sprat {

/// A set of the tokens below some size.
class TokenMask {
 public:
  explicit TokenMask(int64_t size = 0) : words_((size + 63) / 64) {}

  void add(Token token) { words_[token / 64] |= uint64_t{1} << token % 64; }
  bool has(Token token) const {
    return token / 64 < std::ssize(words_) && (words_[token / 64] >> token % 64 & 1) != 0;
  }

  /// Calls `visit` with each token, in order.
  template <class Visit>
  void for_each(const Visit& visit) const {
    Token first = 0;
    for (uint64_t word : words_) {
      for (; word != 0; word &= word - 1) visit(first + std::countr_zero(word));
      first += 64;
    }
  }

  bool operator==(const TokenMask&) const = default;

 private:
  std::vector<uint64_t> words_;
};

}  // namespace sprat
