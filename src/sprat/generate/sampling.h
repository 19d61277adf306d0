#pragma once

#include <cstdint>

#include "sprat/base/json.h"
#include "sprat/base/token.h"

namespace sprat {

/// How a token is drawn from logits. The steps apply in this order, and these values skip them all.
struct Sampling {
  /// Divides a positive logit, or multiplies a negative one, of any token in the prompt or output.
  double repetition_penalty = 1;
  /// Subtracted from the logit of any token in the output: once, and for each time it is there.
  double presence_penalty = 0;
  double frequency_penalty = 0;
  /// 0 always takes the likeliest token.
  double temperature = 1;
  /// Keeps this many of the likeliest tokens; 0 keeps all.
  int64_t top_k = 0;
  /// Keeps the fewest tokens whose probabilities add up to this.
  double top_p = 1;
  /// Keeps tokens at least this share as likely as the likeliest.
  double min_p = 0;
  /// The temperature applies after those three, and so does not change which tokens they keep.
  bool temperature_last = false;
  uint64_t seed = 0;
  /// Each is added to its token's logit.
  std::vector<std::pair<Token, float>> biases;
  /// Tokens that are never drawn.
  std::vector<Token> suppressed;

  /// Throws, naming the setting, if one is out of range.
  void check() const;
};

/// The settings of a generation_config.json. A model that states none gets mild ones of our own.
Sampling default_sampling(const Json& generation_config);

}  // namespace sprat
