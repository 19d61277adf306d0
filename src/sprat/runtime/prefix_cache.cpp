#include "sprat/runtime/prefix_cache.h"

#include <algorithm>
#include <optional>

namespace sprat {

Sequence PrefixCache::resume(std::span<const Token> prompt, std::string_view salt, int32_t adapter,
                             std::vector<const Sequence*> running) const {
  for (const Entry& entry : entries_) {
    if (entry.salt == salt && entry.sequence.adapter() == adapter)
      running.push_back(&entry.sequence);
  }
  // The last token is always evaluated, for its logits.
  prompt = prompt.first(prompt.size() - 1);
  std::vector<std::pair<int64_t, const Sequence*>> offers;
  offers.reserve(running.size());
  for (const Sequence* other : running) {
    offers.emplace_back(std::min(other->cached(), common_length(prompt, other->tokens())), other);
  }
  std::ranges::stable_sort(offers, std::greater(), [](const auto& offer) { return offer.first; });

  // A window or a recurrent state may not reach back to the common length, which only trying shows.
  std::optional<Sequence> best(std::in_place, engine_, adapter);
  for (const auto& [length, other] : offers) {
    if (length <= best->cached()) break;
    Sequence fork = other->fork();
    fork.truncate(length);
    if (fork.cached() > best->cached()) best.emplace(std::move(fork));
  }
  return std::move(*best);
}

void PrefixCache::keep(Sequence sequence, const std::string& salt, int64_t more) {
  sequence.truncate(sequence.cached());
  sequence.mark_all_from(std::nullopt);
  entries_.remove_if([&](const Entry& entry) {
    const int64_t cached = entry.sequence.cached();
    return cached == 0 || (entry.salt == salt && entry.sequence.adapter() == sequence.adapter() &&
                           common_length(entry.sequence.tokens(), sequence.tokens()) >= cached);
  });
  entries_.push_back({std::move(sequence), salt});
  while (std::ssize(entries_) > most_ + more) entries_.pop_front();
}

}  // namespace sprat
