// The Unigram model: a word is cut into the tokens whose scores have the highest sum.
#pragma once

#include <memory>
#include <optional>

#include "sprat/text/tokenizer/word_model.h"

namespace sprat::tokenization {

struct UnigramOptions {
  /// Stands for a run of characters that have no tokens. Without one, such a run is an error.
  std::optional<Token> unknown;
  /// Whether such a run is first tried as tokens like "<0xE2>".
  bool byte_fallback = false;
  /// If set, scores are summed in single precision, starting from this. The rounding then chooses
  /// between two orders of the same tokens.
  std::optional<float> float_sums_from;
};

/// `scores` has one for each of the vocabulary's ordinary tokens, by id.
std::unique_ptr<WordModel> unigram(const Vocabulary& vocabulary, std::vector<double> scores,
                                   UnigramOptions options);

}  // namespace sprat::tokenization
