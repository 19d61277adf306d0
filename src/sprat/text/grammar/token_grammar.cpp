#include "sprat/text/grammar/token_grammar.h"

#include <mutex>

#include "sprat/text/grammar/token_tables.h"

namespace sprat {

struct GrammarVocabulary::Shared {
  Tokenizer tokenizer;
  std::vector<Token> end_tokens;
  std::mutex mutex;
  std::shared_ptr<const grammars::TokenTables> tables;
};

GrammarVocabulary::GrammarVocabulary(const Tokenizer& tokenizer, std::span<const Token> end_tokens)
    : shared_(new Shared{tokenizer, {end_tokens.begin(), end_tokens.end()}}) {}

std::shared_ptr<const TokenGrammar> GrammarVocabulary::bind(const Grammar& grammar) const {
  const std::scoped_lock lock(shared_->mutex);
  if (!shared_->tables) {
    shared_->tables =
        std::make_shared<grammars::TokenTables>(shared_->tokenizer, shared_->end_tokens);
  }
  return std::make_shared<TokenGrammar>(TokenGrammar{grammar, shared_->tables});
}

}  // namespace sprat
