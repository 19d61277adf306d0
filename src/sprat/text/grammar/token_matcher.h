#pragma once

#include <functional>
#include <unordered_map>

#include "sprat/text/grammar/recognizer.h"
#include "sprat/text/grammar/token_grammar.h"
#include "sprat/text/grammar/token_mask.h"

namespace sprat {

/// Follows one output through a grammar. For one thread. Any call may throw Fault::unsupported if
/// the grammar takes too much work for a token.
class TokenMatcher {
 public:
  using Spell = std::function<std::string_view(Token, bool starts_text)>;

  /// `spell` is how the output will be written, if not as the tokenizer does. It is only asked
  /// whether the first token loses its leading space.
  explicit TokenMatcher(std::shared_ptr<const TokenGrammar> grammar, const Spell& spell = {});

  /// The tokens that may come next. The reference lasts until the next call of accept().
  const TokenMask& allowed();
  /// The same for one token, found by reading it.
  bool allows(Token token);
  /// Throws unless the token is allowed.
  void accept(Token token);

  bool had_end_token() const { return had_end_token_; }
  /// Whether the text is complete and nothing may follow, in a model that has no end token.
  bool is_exhausted();

 private:
  using State = grammars::Recognizer::State;

  State after(Token token);
  TokenMask find_allowed();

  std::shared_ptr<const TokenGrammar> grammar_;
  const grammars::TokenTables& tables_;
  grammars::Recognizer recognizer_;
  State state_;
  bool strips_next_;
  bool had_end_token_ = false;
  std::unordered_map<State, TokenMask> masks_;
};

}  // namespace sprat
