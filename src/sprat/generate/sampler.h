#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "sprat/base/token.h"
#include "sprat/generate/sampling.h"

namespace sprat {

class TokenMask;

struct Candidate {
  Token token;
  /// Proportional to the token's probability.
  double weight;
};

/// Draws the tokens of one output. Its only state is the tokens accepted so far.
class Sampler {
 public:
  Sampler(const Sampling& sampling, std::span<const Token> prompt);

  /// The tokens that could be drawn, as if the model had only those in `allowed`, if given. Throws
  /// if one of their logits is NaN or infinite.
  std::vector<Candidate> candidates(std::span<const float> logits,
                                    const TokenMask* allowed = nullptr);

  /// The draw depends on the seed and the position, and not on any draw before it.
  Token sample(std::span<const float> logits, int64_t position, const TokenMask* allowed = nullptr);

  /// The same for logits that a caller has changed, in which minus infinity forbids a token.
  Token sample_edited(std::span<const float> logits, int64_t position);

  /// Whether the draw is always the token with the largest logit.
  bool takes_top_token() const { return sampling_.temperature == 0 && !penalises(); }

  void accept(Token token) { ++output_counts_[token]; }

 private:
  bool penalises() const;
  std::span<const float> penalised(std::span<const float> logits);
  std::vector<Candidate> likely(std::span<const float> logits) const;

  Sampling sampling_;
  /// The prompt's tokens are here too, with a count of zero.
  std::unordered_map<Token, int64_t> output_counts_;
  std::vector<float> scratch_;
  std::vector<Token> allowed_tokens_;
};

/// The natural logarithm of a token's probability under the softmax of `logits`.
double log_probability(std::span<const float> logits, Token token);

/// The same for a token, and for the likeliest few in order.
struct TokenScore {
  Token token;
  double log_probability;
  std::vector<std::pair<Token, double>> likeliest;
};

/// Throws if a logit is NaN or infinite.
TokenScore score_token(std::span<const float> logits, Token token, int64_t likeliest);

}  // namespace sprat
