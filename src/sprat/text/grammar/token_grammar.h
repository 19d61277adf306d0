#pragma once

#include <memory>
#include <span>

#include "sprat/text/grammar/grammar.h"
#include "sprat/text/tokenizer.h"

namespace sprat {

namespace grammars {
struct TokenTables;
}

/// A grammar over one model's tokens. Any number of generations may share it, on any threads.
struct TokenGrammar {
  Grammar grammar;
  std::shared_ptr<const grammars::TokenTables> tables;
};

/// What all the grammars of one model share. Any thread may use it, and copies share their tables.
class GrammarVocabulary {
 public:
  GrammarVocabulary(const Tokenizer& tokenizer, std::span<const Token> end_tokens);

  /// The first call builds the tables, so it is best kept off the engine's thread.
  std::shared_ptr<const TokenGrammar> bind(const Grammar& grammar) const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace sprat
