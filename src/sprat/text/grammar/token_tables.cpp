#include "sprat/text/grammar/token_tables.h"

#include <algorithm>

namespace sprat::grammars {

TokenTables::TokenTables(Tokenizer its_tokenizer, std::vector<Token> its_end_tokens)
    : tokenizer(std::move(its_tokenizer)),
      end_tokens(std::move(its_end_tokens)),
      trie(tokenizer, classify()) {}

bool TokenTables::is_end(Token token) const { return std::ranges::count(end_tokens, token) != 0; }

std::span<const Token> TokenTables::classify() {
  std::erase_if(end_tokens, [&](Token token) { return token < 0 || token >= tokenizer.size(); });
  for (Token token = 0; token < tokenizer.size(); ++token) {
    if (tokenizer.is_special(token) || is_end(token)) {
      special.push_back(token);
    } else if (!tokenizer.piece(token).empty()) {
      ordinary.push_back(token);
      if (tokenizer.piece(token, true) != tokenizer.piece(token)) stripped.push_back(token);
    }
  }
  return ordinary;
}

}  // namespace sprat::grammars
