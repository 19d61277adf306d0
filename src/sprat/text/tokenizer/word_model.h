#pragma once

#include <string_view>
#include <vector>

#include "sprat/text/tokenizer/vocabulary.h"

namespace sprat::tokenization {

/// The algorithm that turns one word, as the pre-tokenizers leave it, into tokens.
class WordModel {
 public:
  virtual ~WordModel() = default;

  /// Appends to `tokens`. The vocabulary is the one that the model was built on.
  virtual void encode(std::string_view word, const Vocabulary& vocabulary,
                      std::vector<Token>& tokens) const = 0;
};

}  // namespace sprat::tokenization
