#include "sprat/generate/model_drafter.h"

#include <algorithm>

#include "sprat/generate/sampler.h"

namespace sprat {

std::vector<Token> ModelDrafter::draft(std::span<const Token> tokens, int64_t most) {
  constexpr int64_t most_drafts = 7;
  constexpr double least_confidence = 0.6;
  most = std::min({most, most_drafts, engine_.context() - std::ssize(tokens)});
  // Two models may pad one vocabulary to different sizes.
  const auto unknown = [&](Token token) { return token >= engine_.vocabulary(); };
  if (most <= 0 || std::ranges::any_of(tokens, unknown)) return {};

  sequence_.truncate(std::ranges::mismatch(tokens, sequence_.tokens()).in1 - tokens.begin());
  sequence_.append(tokens.subspan(sequence_.size()));
  Sampler likeliest({.top_k = 8}, {});
  std::vector<Token> drafts;
  while (std::ssize(drafts) < most) {
    const std::vector<Candidate> candidates = likeliest.candidates(sequence_.logits());
    double total = 0;
    for (const Candidate& candidate : candidates) total += candidate.weight;
    const Candidate best = *std::ranges::max_element(candidates, {}, &Candidate::weight);
    drafts.push_back(best.token);  // already paid for, so it is offered even if it is doubtful
    if (best.weight < least_confidence * total) break;
    sequence_.append({&best.token, 1});
  }
  return drafts;
}

}  // namespace sprat
