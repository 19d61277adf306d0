// Reads vocabularies from JSON as a stream. A tree of them would take several times as long.
#pragma once

#include <string>
#include <string_view>

#include "sprat/base/json.h"
#include "sprat/text/tokenizer/bpe.h"

namespace sprat::tokenization {

struct TokenizerDocument {
  Vocabulary vocabulary;
  MergeList merges;
  /// By id, if the vocabulary is a list of names and scores.
  std::vector<double> scores;
  /// The document, with those left empty.
  Json rest;
};

TokenizerDocument parse_tokenizer_json(std::string_view text, const std::string& source);

/// An object from names to ids.
Vocabulary parse_vocabulary_json(std::string_view text, const std::string& source);

}  // namespace sprat::tokenization
