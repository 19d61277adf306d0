#pragma once

#include <bitset>
#include <span>
#include <string>
#include <vector>

#include "sprat/base/token.h"
#include "sprat/text/tokenizer/span.h"

namespace sprat::tokenization {

/// A token that is cut out of the text whole, before the model sees what lies around it.
struct AddedToken {
  Token id = 0;
  /// What to look for.
  std::string content;
  /// What the decoders are given.
  std::string spelling;
  bool special = false;
  /// Whether it is looked for after normalisation.
  bool normalized = false;
  /// Whether it must not touch a letter or a digit.
  bool single_word = false;
  /// Whether it swallows the white space on each side.
  bool strips_left = false;
  bool strips_right = false;
};

/// Finds added tokens: the leftmost, and of those the longest.
class AddedTokenFinder {
 public:
  /// Looks for those of `tokens` whose flag equals `normalized`. They must outlive it.
  AddedTokenFinder(std::span<const AddedToken> tokens, bool normalized);

  /// In the order of the text, appends added tokens to `tokens` and passes on what lies between.
  void split(Span span, bool parse_special, std::vector<Token>& tokens,
             const SpanSink& between) const;

 private:
  const AddedToken* longest_prefix(std::string_view text) const;

  std::vector<const AddedToken*> sorted_;
  std::bitset<256> first_bytes_;
};

}  // namespace sprat::tokenization
