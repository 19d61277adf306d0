#pragma once

#include <unordered_map>

#include "sprat/generate/drafter.h"

namespace sprat {

/// Guesses that text which repeats an earlier passage will go on repeating it.
///
/// It learns from every token whether its guess would have been right, which costs nothing, and
/// drafts only while that is often so.
class NgramDrafter final : public Drafter {
 public:
  std::vector<Token> draft(std::span<const Token> tokens, int64_t most) override;

 private:
  void observe(Token token);

  std::vector<Token> seen_;
  /// For each three tokens, the position after their latest occurrence.
  std::unordered_map<uint64_t, int64_t> followers_;
  /// The position whose token should come next, and how many before it match. None if 0 do.
  int64_t source_ = 0;
  int64_t matched_ = 0;
  /// A running share of guesses that were right.
  double trust_ = 0.5;
};

}  // namespace sprat
