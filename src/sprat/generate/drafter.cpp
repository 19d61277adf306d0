#include "sprat/generate/drafter.h"

#include <algorithm>

#include "sprat/generate/sampler.h"

namespace sprat {

Guess best_guess(std::span<const float> logits) {
  constexpr double least_confidence = 0.6;
  const std::vector<Candidate> candidates = Sampler({.top_k = 8}, {}).candidates(logits);
  double total = 0;
  for (const Candidate& candidate : candidates) total += candidate.weight;
  const Candidate best = *std::ranges::max_element(candidates, {}, &Candidate::weight);
  return {best.token, best.weight >= least_confidence * total};
}

}  // namespace sprat
