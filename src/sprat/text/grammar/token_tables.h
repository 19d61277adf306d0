#pragma once

#include <vector>

#include "sprat/text/grammar/token_trie.h"

namespace sprat::grammars {

/// A vocabulary, sorted by how its tokens meet a grammar.
struct TokenTables {
  TokenTables(Tokenizer its_tokenizer, std::vector<Token> its_end_tokens);

  bool is_end(Token token) const;

  Tokenizer tokenizer;
  std::vector<Token> end_tokens;
  /// Those that stand for their bytes anywhere.
  std::vector<Token> ordinary;
  /// The special tokens and the end tokens.
  std::vector<Token> special;
  /// The ordinary tokens that have another piece at the start of a text.
  std::vector<Token> stripped;
  TokenTrie trie;

 private:
  std::span<const Token> classify();
};

}  // namespace sprat::grammars
