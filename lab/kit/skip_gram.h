// Skip-gram with negative sampling (Mikolov et al., 2013).
#pragma once

#include "sprat/sprat.h"

namespace sprat::lab {

using Sentence = std::vector<int32_t>;

/// i32 [pairs, 2]: each word, with each other word of its sentence that is at most `window` away.
Tensor skip_gram_pairs(std::span<const Sentence> sentences, int64_t window);

/// Draws words in proportion to their counts to the power 3/4, which favours the rare ones.
class NegativeSampler {
 public:
  NegativeSampler(std::span<const Sentence> sentences, int64_t vocabulary);

  /// i32, on the CPU.
  Tensor draw(const Shape& shape) const;

 private:
  std::vector<double> cumulative_;
};

struct SkipGram : nn::Module {
  SkipGram(int64_t vocabulary, int64_t width);

  nn::Members members() override { return {{"words", words}, {"contexts", contexts}}; }
  /// Of telling each pair's second word from its `negatives` [pairs, count]: a mean over the pairs.
  Tensor loss(const Tensor& pairs, const Tensor& negatives) const;

  Tensor words;
  Tensor contexts;
};

}  // namespace sprat::lab
