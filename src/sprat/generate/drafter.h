#pragma once

#include <span>
#include <vector>

#include "sprat/base/token.h"

namespace sprat {

/// Guesses the tokens to come, so that the model can check several for about the price of reading
/// its weights once. A guess counts only if it equals the token that is sampled at its position, so
/// no drafter can change the output. One drafter serves one generation at a time.
class Drafter {
 public:
  virtual ~Drafter() = default;

  /// At most `most` tokens to follow `tokens`. None, when checking them would not pay.
  virtual std::vector<Token> draft(std::span<const Token> tokens, int64_t most) = 0;
};

}  // namespace sprat
