#include "sprat/generate/model_drafter.h"

#include <algorithm>
#include <utility>

namespace sprat {

std::vector<Token> ModelDrafter::draft(std::span<const Token> tokens, int64_t most) {
  constexpr int64_t most_drafts = 7;
  most = std::min({most, most_drafts, engine_.context() - std::ssize(tokens)});
  // Two models may pad one vocabulary to different sizes.
  const auto unknown = [&](Token token) { return token >= engine_.vocabulary(); };
  if (most <= 0 || std::ranges::any_of(tokens, unknown)) return {};

  sequence_.truncate(common_length(tokens, sequence_.tokens()));
  for (const int64_t length : std::exchange(marks_, {})) sequence_.mark(length);
  sequence_.append(tokens.subspan(sequence_.size()));
  sequence_.mark_all_from(sequence_.size());
  std::vector<Token> drafts;
  while (std::ssize(drafts) < most) {
    const Guess guess = best_guess(sequence_.logits());
    drafts.push_back(guess.token);  // already paid for, so it is offered even if it is doubtful
    if (!guess.confident) break;
    sequence_.append({&guess.token, 1});
  }
  return drafts;
}

}  // namespace sprat
