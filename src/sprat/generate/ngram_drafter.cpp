#include "sprat/generate/ngram_drafter.h"

#include <algorithm>

namespace sprat {
namespace {

constexpr int64_t ngram_length = 3;

// With the sampled token these make 2, 4 and 8, which fill the tiles of a product. On a CPU they
// cost about 1.2, 1.6 and 2.6 steps.
int64_t affordable_drafts(int64_t matched, double trust) {
  if (matched >= 10 && trust > 0.8) return 7;
  if (matched >= 5 && trust > 0.55) return 3;
  return matched >= ngram_length && trust > 0.35 ? 1 : 0;
}

}  // namespace

void NgramDrafter::observe(Token token) {
  const bool right = matched_ > 0 && seen_[source_] == token;
  if (matched_ > 0) trust_ += 0.1 * (right - trust_);
  matched_ = right ? matched_ + 1 : 0;
  ++source_;

  seen_.push_back(token);
  const int64_t end = std::ssize(seen_);
  if (end < ngram_length) return;
  uint64_t key = 0;
  for (int64_t i = end - ngram_length; i < end; ++i) key = key * 0x9E3779B97F4A7C15 + seen_[i];
  int64_t& follower = followers_[key];
  if (!right && follower != 0) {
    source_ = follower;
    while (matched_ < source_ && seen_[source_ - matched_ - 1] == seen_[end - matched_ - 1]) {
      ++matched_;
    }
  }
  follower = end;
}

std::vector<Token> NgramDrafter::draft(std::span<const Token> tokens, int64_t most) {
  if (tokens.size() < seen_.size() || !std::ranges::equal(seen_, tokens.first(seen_.size()))) {
    *this = {};
  }
  const bool is_new = seen_.empty();
  for (const Token token : tokens.subspan(seen_.size())) observe(token);
  if (is_new) trust_ = NgramDrafter().trust_;  // the prompt's habits say little about the model's

  std::vector<Token> drafts;
  for (int64_t i = 0; i < std::min(most, affordable_drafts(matched_, trust_)); ++i) {
    // A passage that reaches the end is a loop, and goes round again.
    drafts.push_back(seen_[source_ + i % (std::ssize(seen_) - source_)]);
  }
  return drafts;
}

}  // namespace sprat
