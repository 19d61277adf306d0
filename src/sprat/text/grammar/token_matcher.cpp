#include "sprat/text/grammar/token_matcher.h"

#include "sprat/base/error.h"
#include "sprat/text/grammar/token_tables.h"

namespace sprat {

using grammars::Recognizer;

TokenMatcher::TokenMatcher(std::shared_ptr<const TokenGrammar> grammar, const Spell& spell)
    : grammar_(std::move(grammar)),
      tables_(*grammar_->tables),
      recognizer_(grammar_->grammar.root()),
      state_(recognizer_.start()),
      strips_next_(!tables_.stripped.empty()) {
  if (strips_next_ && spell) {
    const Token probe = tables_.stripped.front();
    strips_next_ = spell(probe, true) != spell(probe, false);
  }
}

TokenMatcher::State TokenMatcher::after(Token token) {
  const std::string_view piece = tables_.tokenizer.piece(token, strips_next_);
  if (tables_.is_end(token)) {
    if (recognizer_.is_complete(state_)) return state_;
    const State next = recognizer_.read_special(state_, piece);
    return recognizer_.is_complete(next) ? next : Recognizer::dead;
  }
  if (tables_.tokenizer.is_special(token)) return recognizer_.read_special(state_, piece);
  // A token that never adds a byte could be drawn for ever.
  return tables_.tokenizer.piece(token).empty() ? Recognizer::dead
                                                : recognizer_.read(state_, piece);
}

bool TokenMatcher::allows(Token token) { return after(token) != Recognizer::dead; }

TokenMask TokenMatcher::find_allowed() {
  TokenMask mask = strips_next_ ? TokenMask(tables_.tokenizer.size())
                                : tables_.trie.readable(recognizer_, state_);
  if (strips_next_) {
    for (const Token token : tables_.ordinary) {
      const std::string_view piece = tables_.tokenizer.piece(token, true);
      if (recognizer_.read(state_, piece) != Recognizer::dead) mask.add(token);
    }
  }
  const bool takes_special = recognizer_.takes_special_tokens(state_);
  for (const Token token : takes_special ? tables_.special : tables_.end_tokens) {
    if (allows(token)) mask.add(token);
  }
  return mask;
}

const TokenMask& TokenMatcher::allowed() {
  const auto known = masks_.find(state_);
  return known != masks_.end() ? known->second : masks_[state_] = find_allowed();
}

void TokenMatcher::accept(Token token) {
  constexpr size_t most_masks = 128;
  const State next = after(token);
  if (next == Recognizer::dead) fail(Fault::argument, "the grammar does not allow token {}", token);
  state_ = next;
  had_end_token_ = tables_.is_end(token);
  if (recognizer_.renew(state_) || strips_next_ || masks_.size() > most_masks) masks_.clear();
  strips_next_ = false;
}

bool TokenMatcher::is_exhausted() {
  return tables_.end_tokens.empty() && !recognizer_.can_continue(state_);
}

}  // namespace sprat
