#pragma once

#include <span>
#include <vector>

#include "sprat/generate/sequence.h"

namespace sprat {

/// Guesses the tokens to come, so that the model can check several for about the price of reading
/// its weights once. A guess counts only if it equals the token that is sampled at its position, so
/// no drafter can change the output. One drafter serves one generation at a time.
class Drafter {
 public:
  virtual ~Drafter() = default;

  /// At most `most` tokens to follow `tokens`. None, when checking them would not pay.
  virtual std::vector<Token> draft(std::span<const Token> tokens, int64_t most) = 0;

  /// The lengths, within the next draft's tokens, that a later prompt may go back to.
  virtual void mark(std::span<const int64_t> /*lengths*/) {}

  /// What should watch the sequence, for a drafter that works from the model's hidden states.
  virtual HiddenHandler watcher() { return {}; }
};

struct Guess {
  Token token;
  /// Whether it is likely enough to guess further from.
  bool confident;
};

Guess best_guess(std::span<const float> logits);

}  // namespace sprat
