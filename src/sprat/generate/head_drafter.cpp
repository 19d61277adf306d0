// Position p of the head's cache is made from the hidden state at p and the token at p + 1.
#include "sprat/generate/head_drafter.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sprat {
namespace {

Tensor counting_from(int64_t first, int64_t count, Device& device) {
  std::vector<int32_t> values(count);
  std::iota(values.begin(), values.end(), static_cast<int32_t>(first));
  return Tensor::of(values, device);
}

CacheStorage head_cache(const Decoder& decoder, int64_t context, CacheType type) {
  const CacheSpec specs[] = {decoder.spec().draft_layer.value().cache(type)};
  std::vector<CacheGroup> groups = cache_groups(specs);
  groups.front().pages = ceil_div(context, page_positions);
  return {specs, groups, [&](size_t) -> Device& { return decoder.placement().of_output(); }};
}

}  // namespace

HeadDrafter::HeadDrafter(Decoder decoder, int64_t context, CacheType cache_type)
    : decoder_(std::move(decoder)),
      context_(context),
      cache_(head_cache(decoder_, context, cache_type)) {
  const int64_t pages = ceil_div(context, page_positions);
  page_table_ = counting_from(0, pages, decoder_.input_device()).reshaped({1, pages});
}

HiddenHandler HeadDrafter::watcher() {
  return [this](std::span<const Token> tokens, int64_t first, const Tensor& hidden) {
    observe(tokens, first, hidden);
  };
}

void HeadDrafter::keep_waiting_before(int64_t end) {
  const int64_t floats = std::max<int64_t>(0, end - waiting_from_) * decoder_.spec().width;
  waiting_.resize(std::min<int64_t>(floats, std::ssize(waiting_)));
}

void HeadDrafter::observe(std::span<const Token> tokens, int64_t first, const Tensor& hidden) {
  constexpr int64_t most_waiting = 64;
  keep_waiting_before(first);
  const int64_t count = std::ssize(waiting_) / decoder_.spec().width;
  if (count >= most_waiting || waiting_from_ + count != first) {
    evaluate_waiting(tokens, 0);
    waiting_from_ = first;
  }
  std::vector<float> rows;
  hidden.copy_to_host(rows);
  waiting_.insert(waiting_.end(), rows.begin(), rows.end());
}

void HeadDrafter::evaluate_waiting(std::span<const Token> tokens, int64_t wanted) {
  const int64_t width = decoder_.spec().width;
  const int64_t count = std::ssize(waiting_) / width;
  if (count == 0) return;
  evaluate(tokens.subspan(waiting_from_ + 1, count), waiting_from_,
           Tensor::of(waiting_).reshaped({count, width}), wanted);
  waiting_from_ += count;
  waiting_.clear();
}

void HeadDrafter::evaluate(std::span<const Token> next_tokens, int64_t first, const Tensor& hidden,
                           int64_t wanted) {
  const int64_t count = std::ssize(next_tokens);
  Device& device = decoder_.input_device();
  const Tensor positions = counting_from(first, count, device);
  latest_ = decoder_.draft({.tokens = Tensor::of(next_tokens, device),
                            .positions = positions,
                            .sequences = Tensor::of(std::vector<int32_t>(count), device),
                            .wanted = counting_from(count - wanted, wanted, device),
                            .cache = &cache_,
                            .groups = {{.reads = page_table_, .writes = positions}},
                            .context = context_},
                           hidden);
}

std::vector<float> HeadDrafter::logits_after(std::span<const Token> tokens) {
  const int64_t end = std::ssize(tokens) - 1;
  keep_waiting_before(end);
  if (waiting_.empty() || waiting_from_ + std::ssize(waiting_) / decoder_.spec().width != end) {
    return {};
  }
  evaluate_waiting(tokens, 1);
  std::vector<float> logits;
  latest_.logits.copy_to_host(logits);
  return logits;
}

// A guess is worth making if the chance that it and those before it hold is more than its price,
// counted in steps. When none is, one is still tried now and then.
int64_t HeadDrafter::affordable_drafts() {
  constexpr int64_t most_drafts = 3;
  constexpr double price_of_checking = 0.2;
  constexpr int64_t steps_between_trials = 24;
  const double price = price_of_checking + static_cast<double>(decoder_.draft_bytes()) /
                                               static_cast<double>(decoder_.step_bytes());
  int64_t count = 0;
  while (count < most_drafts && std::pow(trust_, count + 1) > price) ++count;
  return count == 0 && idle_steps_++ % steps_between_trials == 0 ? 1 : count;
}

std::vector<Token> HeadDrafter::draft(std::span<const Token> tokens, int64_t most) {
  if (unchecked_ && unchecked_->first < tokens.size()) {
    trust_ += 0.1 * ((tokens[unchecked_->first] == unchecked_->second) - trust_);
  }
  unchecked_.reset();
  std::vector<Token> repeated = repeats_.draft(tokens, most);
  most = std::min({most, affordable_drafts(), context_ - std::ssize(tokens)});
  if (repeated.size() > 1 || most <= 0) return repeated;
  std::vector<float> logits = logits_after(tokens);
  if (logits.empty()) return repeated;

  Guess guess = best_guess(logits);
  unchecked_ = {tokens.size(), guess.token};
  std::vector<Token> drafts = {guess.token};
  while (guess.confident && std::ssize(drafts) < most) {
    // The head's own hidden state stands in for the model's.
    evaluate({&guess.token, 1}, std::ssize(tokens) + std::ssize(drafts) - 2, Tensor(latest_.hidden),
             1);
    latest_.logits.copy_to_host(logits);
    guess = best_guess(logits);
    drafts.push_back(guess.token);
  }
  return drafts;
}

}  // namespace sprat
