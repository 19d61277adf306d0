#include "lab/kit/beam_search.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"

namespace sprat::lab {

std::vector<Hypothesis> beam_search(const NextToken& next, const BeamOptions& options) {
  if (options.width < 1) fail(Fault::argument, "a beam's width cannot be {}", options.width);
  const auto is_better = [](const Hypothesis& a, const Hypothesis& b) {
    return a.score != b.score ? a.score > b.score : a.tokens < b.tokens;
  };
  std::vector<Hypothesis> finished;
  std::vector<Hypothesis> growing(1);
  for (int64_t length = 1; length <= options.most_tokens && !growing.empty(); ++length) {
    std::vector<Hypothesis> longer;
    for (const Hypothesis& start : growing) {
      for (int32_t token = 0; const float log_probability : next(start.tokens)) {
        Hypothesis& made = longer.emplace_back(start);
        made.tokens.push_back(token++);
        made.log_probability += log_probability;
        made.score = made.log_probability / std::pow((5.0 + length) / 6, options.length_penalty);
      }
    }
    std::ranges::sort(longer, is_better);
    longer.resize(std::min<int64_t>(std::ssize(longer), options.width));
    growing.clear();
    for (Hypothesis& each : longer) {
      const bool ends = each.tokens.back() == options.end || length == options.most_tokens;
      (ends ? finished : growing).push_back(std::move(each));
    }
  }
  std::ranges::sort(finished, is_better);
  return finished;
}

}  // namespace sprat::lab
