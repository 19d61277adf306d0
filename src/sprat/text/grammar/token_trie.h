#pragma once

#include <span>
#include <vector>

#include "sprat/text/grammar/recognizer.h"
#include "sprat/text/grammar/token_mask.h"
#include "sprat/text/tokenizer.h"

namespace sprat::grammars {

/// The pieces of tokens as a tree of bytes, so that one refused byte rules out every token that
/// starts that way.
class TokenTrie {
 public:
  /// None of the tokens may have an empty piece.
  TokenTrie(const Tokenizer& tokenizer, std::span<const Token> tokens);

  /// The tokens whose pieces may be read from `state`.
  TokenMask readable(Recognizer& recognizer, Recognizer::State state) const;

 private:
  static constexpr uint8_t most_plain = 32;
  static constexpr uint8_t not_plain = UINT8_MAX;
  static constexpr Token no_token = -1;

  /// Each is followed by its descendants.
  struct Branch {
    uint32_t end;  ///< of its descendants
    uint32_t depth;
    Token token;
    uint8_t byte;
    /// The most characters in any token from here down, if they are all plain.
    uint8_t plain_length;
  };

  static uint8_t plain_length(std::string_view piece);

  std::vector<Branch> branches_;
  size_t longest_ = 0;
  /// [n]: the tokens of up to n characters, all plain. Inside a string they are most of the
  /// vocabulary, and need not be looked at one by one.
  std::vector<TokenMask> plain_;
};

}  // namespace sprat::grammars
