// The text that a new model learns from: reading it, holding some out, and tokenising both parts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sprat/base/token.h"
#include "sprat/train/gpt/new_tokenizer.h"

namespace sprat::train {

struct CorpusOptions {
  /// The size of a BPE vocabulary to learn from the training part. Without one, characters.
  std::optional<int64_t> bpe_tokens;
  /// The share at the end of the text that is held out. By default a tenth, up to a megabyte.
  std::optional<double> held_out;
  /// A text to validate on instead.
  std::optional<std::string> valid_file;
};

struct Corpus {
  NewTokenizer tokenizer;
  int64_t vocabulary_size = 0;
  Token end_token = 0;
  std::vector<Token> training;
  std::vector<Token> validation;
  /// What the validation tokens after the first spell, since those are the ones predicted.
  int64_t predicted_characters = 0;
};

/// The files must be UTF-8. A byte-order mark is dropped, and every kind of line ending becomes LF.
Corpus read_corpus(const std::string& path, const CorpusOptions& options);

}  // namespace sprat::train
