#include "lab/kit/skip_gram.h"

#include <algorithm>
#include <cmath>

namespace sprat::lab {

Tensor skip_gram_pairs(std::span<const Sentence> sentences, int64_t window) {
  std::vector<int32_t> pairs;
  for (const Sentence& words : sentences) {
    for (int64_t i = 0; i < std::ssize(words); ++i) {
      const int64_t end = std::min<int64_t>(i + window + 1, std::ssize(words));
      for (int64_t j = std::max<int64_t>(i - window, 0); j < end; ++j) {
        if (j != i) pairs.insert(pairs.end(), {words[i], words[j]});
      }
    }
  }
  return tensor(pairs, {std::ssize(pairs) / 2, 2});
}

NegativeSampler::NegativeSampler(std::span<const Sentence> sentences, int64_t vocabulary)
    : cumulative_(vocabulary) {
  for (const Sentence& words : sentences) {
    for (const int32_t word : words) ++cumulative_.at(word);
  }
  for (double total = 0; double& count : cumulative_) count = total += std::pow(count, 0.75);
}

Tensor NegativeSampler::draw(const Shape& shape) const {
  std::vector<int32_t> words;
  for (const float share : rand(shape).to_vector()) {
    const auto word = std::ranges::upper_bound(cumulative_, share * cumulative_.back());
    words.push_back(static_cast<int32_t>(word - cumulative_.begin()));
  }
  return tensor(words, shape);
}

SkipGram::SkipGram(int64_t vocabulary, int64_t width)
    : words((randn({vocabulary, width}) * 0.1).requires_grad_()),
      contexts((randn({vocabulary, width}) * 0.1).requires_grad_()) {}

Tensor SkipGram::loss(const Tensor& pairs, const Tensor& negatives) const {
  const Tensor candidates = cat({pairs.slice(1, 1), negatives}, 1);
  const Tensor scores = (words[pairs.slice(1, 0, 1)] * contexts[candidates]).sum(2);
  const Tensor is_true = (arange(scores.size(1)) == 0).to(DType::f32).to(scores.device_name());
  return nn::functional::binary_cross_entropy_with_logits(scores,
                                                          is_true.expanded(scores.shape())) *
         scores.size(1);
}

}  // namespace sprat::lab
