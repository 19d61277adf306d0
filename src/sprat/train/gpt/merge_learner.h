// Learns byte-pair encoding: the commonest pair of neighbours becomes a token, again and again.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sprat/base/token.h"

namespace sprat::train {

using WordCounts = std::unordered_map<std::string, int64_t>;

struct LearnedMerges {
  std::vector<std::string> tokens;  ///< by id, in GPT-2's alphabet for bytes; the bytes come first
  std::vector<std::pair<Token, Token>> merges;
};

/// Stops at `most_tokens`, or when no pair occurs twice. Of equally common pairs, that with the
/// lowest ids wins, so the order of the words does not matter.
LearnedMerges learn_merges(const WordCounts& words, int64_t most_tokens);

}  // namespace sprat::train
