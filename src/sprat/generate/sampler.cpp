#include "sprat/generate/sampler.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "sprat/base/error.h"
#include "sprat/ops/draws.h"
#include "sprat/text/grammar/token_mask.h"

namespace sprat {
namespace {

// Ties go to the lower id, so that the order is total and the same on every platform.
bool likelier(const Candidate& a, const Candidate& b) {
  return a.weight != b.weight ? a.weight > b.weight : a.token < b.token;
}

// The `count` tokens with the largest logits, in order, with their logits as weights.
std::vector<Candidate> largest(std::span<const float> logits, size_t count) {
  constexpr float most = std::numeric_limits<float>::max();
  std::vector<Candidate> heap;
  float threshold = -std::numeric_limits<float>::infinity();
  for (size_t i = 0; i < logits.size(); ++i) {
    const float logit = logits[i];
    if (logit <= threshold && logit >= -most) [[likely]] {
      continue;
    }
    if (!std::isfinite(logit)) {
      fail(Fault::numeric,
           "the model gave a logit of {}; its weights may be damaged, or its "
           "values may need an f32 cache (--kv f32)",
           logit);
    }
    if (heap.size() == count) {
      std::ranges::pop_heap(heap, likelier);
      heap.pop_back();
    }
    heap.push_back({static_cast<Token>(i), logit});
    std::ranges::push_heap(heap, likelier);
    if (heap.size() == count) threshold = static_cast<float>(heap.front().weight);
  }
  std::ranges::sort(heap, likelier);
  return heap;
}

double total_weight(const std::vector<Candidate>& candidates) {
  double total = 0;
  for (const Candidate& candidate : candidates) total += candidate.weight;
  return total;
}

void keep_nucleus(std::vector<Candidate>& candidates, double share) {
  const double total = total_weight(candidates);
  // Tokens this light cannot fill the share that is left out, so they need not be sorted.
  const double negligible = std::min(1.0, (1 - share) * total / candidates.size());
  std::erase_if(candidates, [&](const Candidate& entry) { return entry.weight < negligible; });
  std::ranges::sort(candidates, likelier);

  size_t kept = 1;
  double sum = candidates.front().weight;
  while (kept < candidates.size() && sum < share * total) sum += candidates[kept++].weight;
  candidates.resize(kept);
}

double uniform(uint64_t seed, int64_t position) {
  return static_cast<double>(Draws::bits(Draws::bits(seed, 0) + position, 0) >> 11) * 0x1p-53;
}

}  // namespace

Sampler::Sampler(const Sampling& sampling, std::span<const Token> prompt) : sampling_(sampling) {
  sampling.check();
  if (sampling.repetition_penalty == 1) return;
  for (const Token token : prompt) output_counts_[token] = 0;
}

bool Sampler::penalises() const {
  return sampling_.repetition_penalty != 1 || sampling_.presence_penalty != 0 ||
         sampling_.frequency_penalty != 0 || !sampling_.biases.empty() ||
         !sampling_.suppressed.empty();
}

std::span<const float> Sampler::penalised(std::span<const float> logits) {
  if (!penalises()) return logits;
  const double repetition = sampling_.repetition_penalty;
  scratch_.assign(logits.begin(), logits.end());
  for (const auto& [token, count] : output_counts_) {
    double logit = scratch_.at(token);
    logit = logit > 0 ? logit / repetition : logit * repetition;
    if (count > 0) logit -= sampling_.presence_penalty + sampling_.frequency_penalty * count;
    scratch_[token] = static_cast<float>(logit);
  }
  for (const auto& [token, bias] : sampling_.biases) scratch_.at(token) += bias;
  for (const Token token : sampling_.suppressed) {
    if (token < std::ssize(scratch_)) scratch_[token] = -std::numeric_limits<float>::max();
  }
  return scratch_;
}

std::vector<Candidate> Sampler::candidates(std::span<const float> logits,
                                           const TokenMask* allowed) {
  logits = penalised(logits);
  if (allowed == nullptr) return likely(logits);

  // The allowed logits move to the front of the scratch, which may be where they already are.
  scratch_.resize(logits.size());
  allowed_tokens_.resize(logits.size());
  size_t count = 0;
  allowed->for_each([&](Token token) {
    if (token >= std::ssize(logits)) return;
    scratch_[count] = logits[token];
    allowed_tokens_[count++] = token;
  });
  if (count == 0)
    fail(Fault::unsupported, "the model has no token for what its grammar needs next");
  std::vector<Candidate> kept = likely({scratch_.data(), count});
  for (Candidate& entry : kept) entry.token = allowed_tokens_[entry.token];
  return kept;
}

std::vector<Candidate> Sampler::likely(std::span<const float> logits) const {
  const bool limited = sampling_.top_k > 0 && sampling_.top_k < std::ssize(logits);
  const bool greedy = sampling_.temperature == 0;
  std::vector<Candidate> kept = largest(logits, limited && !greedy ? sampling_.top_k : 1);
  if (greedy) return {{kept.front().token, 1}};

  const double top = kept.front().weight;
  if (!limited) {
    kept.resize(logits.size());
    for (size_t i = 0; i < logits.size(); ++i) kept[i] = {static_cast<Token>(i), logits[i]};
  }
  const double first_temperature = sampling_.temperature_last ? 1 : sampling_.temperature;
  for (Candidate& entry : kept) {
    entry.weight = std::exp(static_cast<float>((entry.weight - top) / first_temperature));
  }
  if (sampling_.top_p < 1) keep_nucleus(kept, sampling_.top_p);
  std::erase_if(kept, [&](const Candidate& entry) {
    return entry.weight < sampling_.min_p || entry.weight == 0;
  });
  if (sampling_.temperature_last) {
    for (Candidate& entry : kept) entry.weight = std::pow(entry.weight, 1 / sampling_.temperature);
  }
  return kept;
}

Token Sampler::sample(std::span<const float> logits, int64_t position, const TokenMask* allowed) {
  const std::vector<Candidate> kept = candidates(logits, allowed);
  double left = uniform(sampling_.seed, position) * total_weight(kept);
  for (const Candidate& candidate : kept) {
    left -= candidate.weight;
    if (left < 0) return candidate.token;
  }
  return kept.back().token;
}

Token Sampler::sample_edited(std::span<const float> logits, int64_t position) {
  // Finite under any penalty, and so far down that no temperature gives them a weight.
  constexpr float bound = 1e30F;
  std::vector<float> finite(logits.begin(), logits.end());
  bool allows_any = false;
  for (float& logit : finite) {
    if (std::isnan(logit)) fail(Fault::numeric, "cannot sample from logits that hold NaN");
    logit = std::clamp(logit, -bound, bound);
    allows_any = allows_any || logit > -bound;
  }
  if (!allows_any) fail(Fault::argument, "cannot sample from logits that forbid every token");
  return sample(finite, position);
}

double log_probability(std::span<const float> logits, Token token) {
  const double top = *std::ranges::max_element(logits);
  double total = 0;
  for (const float logit : logits) total += std::exp(logit - top);
  return logits[token] - top - std::log(total);
}

TokenScore score_token(std::span<const float> logits, Token token, int64_t likeliest) {
  TokenScore score = {token, log_probability(logits, token)};
  const double shift = logits[token] - score.log_probability;
  for (const auto& [other, logit] : largest(logits, std::max<int64_t>(likeliest, 1))) {
    score.likeliest.emplace_back(other, other == token ? score.log_probability : logit - shift);
  }
  score.likeliest.resize(std::min<int64_t>(likeliest, std::ssize(score.likeliest)));
  return score;
}

}  // namespace sprat
