// Beam search and batching by length, against trying every possibility.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lab/kit/beam_search.h"
#include "lab/kit/buckets.h"
#include "sprat/sprat.h"

namespace sprat::lab {
namespace {

using Tokens = std::vector<int32_t>;

// Three tokens, of which 0 is the end.
struct RandomLanguage {
  std::vector<float> operator()(const Tokens& prefix) const {
    manual_seed(seed, std::accumulate(prefix.begin(), prefix.end(), 0,
                                      [](int all, int token) { return 3 * all + token; }));
    return log_softmax(randn({3}), 0).to_vector();
  }

  uint64_t seed;
};

Hypothesis best_after(const RandomLanguage& next, const Hypothesis& start, double penalty) {
  const auto length = static_cast<double>(start.tokens.size());
  if (length == 5 || (length > 0 && start.tokens.back() == 0)) {
    return {start.tokens, start.log_probability,
            start.log_probability / std::pow((5 + length) / 6, penalty)};
  }
  std::vector<Hypothesis> all;
  for (int32_t token = 0; token < 3; ++token) {
    Hypothesis longer = start;
    longer.tokens.push_back(token);
    longer.log_probability += next(start.tokens)[token];
    all.push_back(best_after(next, longer, penalty));
  }
  return std::ranges::max(all, {}, &Hypothesis::score);
}

TEST(BeamSearch, AWideOneFindsTheBestAndAPenaltyLengthensIt) {
  size_t lengths[2] = {};
  for (uint64_t seed = 0; seed < 20; ++seed) {
    for (const int penalised : {0, 1}) {
      const Hypothesis found = beam_search(RandomLanguage{seed}, {0, 100, 5, 3.0 * penalised})[0];
      const Hypothesis best = best_after({seed}, {}, 3.0 * penalised);
      EXPECT_EQ(found.tokens, best.tokens);
      EXPECT_DOUBLE_EQ(found.score, best.score);
      lengths[penalised] += found.tokens.size();
    }
  }
  EXPECT_GT(lengths[1], lengths[0]);
}

TEST(BeamSearch, AWidthOfOneIsGreedy) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Tokens greedy;
    while (greedy.size() < 5 && (greedy.empty() || greedy.back() != 0)) {
      const std::vector<float> chances = RandomLanguage{seed}(greedy);
      greedy.push_back(static_cast<int32_t>(std::ranges::max_element(chances) - chances.begin()));
    }
    EXPECT_EQ(beam_search(RandomLanguage{seed}, {0, 1, 5})[0].tokens, greedy);
  }
}

TEST(Buckets, NoOrderPadsLess) {
  Tokens lengths = {9, 2, 7, 4, 4, 1};
  const BatchPlan plan = batches_by_length(lengths, 2);
  EXPECT_EQ(plan, (BatchPlan{{0, 2}, {3, 4}, {1, 5}}));
  const double sorted = padding_efficiency(plan, lengths);
  EXPECT_DOUBLE_EQ(sorted, 27.0 / 30);
  std::ranges::sort(lengths);
  do {
    EXPECT_LE(padding_efficiency(batches_in_order(lengths, 2), lengths), sorted);
  } while (std::ranges::next_permutation(lengths).found);
}

}  // namespace
}  // namespace sprat::lab
