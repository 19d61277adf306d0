// Byte-pair encoding: a word starts as characters, and the best-ranked adjacent pair is merged
// until none is left.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "sprat/text/tokenizer/word_model.h"

namespace sprat::tokenization {

struct BpeOptions {
  /// Stands for a character with no token. Without one, such a character is dropped.
  std::optional<Token> unknown;
  /// Whether one unknown token covers a whole run of such characters.
  bool fuse_unknown = false;
  /// Whether such a character is first tried as tokens like "<0xE2>".
  bool byte_fallback = false;
  /// Whether a word that is itself a token is taken as it is.
  bool ignore_merges = false;
  /// Marks every character of a word but the first.
  std::string continuing_prefix;
  /// Marks the last character of a word.
  std::string word_suffix;
};

/// Pairs of names, best first.
class MergeList {
 public:
  void add(std::string_view left, std::string_view right) {
    sides_.push_back(left);
    sides_.push_back(right);
  }
  /// Adds "left right". `source` names the list in errors.
  void add_line(std::string_view line, std::string_view source);
  /// Each pair in that form.
  std::vector<std::string> lines() const;

  size_t size() const { return sides_.size() / 2; }
  std::string_view left(size_t index) const { return sides_[2 * index]; }
  std::string_view right(size_t index) const { return sides_[2 * index + 1]; }

 private:
  StringList sides_;
};

/// `source` names the list in errors.
std::unique_ptr<WordModel> bpe_from_merges(const Vocabulary& vocabulary, const MergeList& merges,
                                           BpeOptions options, std::string_view source);

/// SentencePiece's form: any two tokens that spell a third merge, the highest score first.
std::unique_ptr<WordModel> bpe_from_scores(const Vocabulary& vocabulary,
                                           std::span<const double> scores, BpeOptions options);

}  // namespace sprat::tokenization
