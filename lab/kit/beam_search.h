#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace sprat::lab {

struct BeamOptions {
  int32_t end;  ///< the token that finishes a sequence
  int64_t width = 4;
  int64_t most_tokens = 32;
  /// A log-probability is divided by ((5 + tokens) / 6) to this power (Wu et al., 2016), since each
  /// further token lowers it.
  double length_penalty = 0.6;
};

struct Hypothesis {
  std::vector<int32_t> tokens;  ///< with the end, unless it ran out of tokens
  double log_probability = 0;
  double score = 0;
};

/// The log-probability of each token that could follow these.
using NextToken = std::function<std::vector<float>(const std::vector<int32_t>&)>;

/// Those that were finished, the best first, and of equals the one with lower tokens. A width of 1
/// is greedy.
std::vector<Hypothesis> beam_search(const NextToken& next, const BeamOptions& options);

}  // namespace sprat::lab
