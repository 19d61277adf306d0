#include "sprat/text/grammar/token_trie.h"

#include <algorithm>

#include "sprat/base/utf8.h"
#include "sprat/text/tokenizer/characters.h"

namespace sprat::grammars {

uint8_t TokenTrie::plain_length(std::string_view piece) {
  const auto length =
      std::ssize(piece) - std::ranges::count_if(piece, tokenization::is_continuation);
  const bool plain = std::ranges::all_of(piece, [](uint8_t byte) { return is_plain(byte); });
  const bool whole = find_invalid_utf8(piece) == std::string_view::npos;
  return plain && whole && length <= most_plain ? length : not_plain;
}

TokenTrie::TokenTrie(const Tokenizer& tokenizer, std::span<const Token> tokens)
    : plain_(most_plain + 1, TokenMask(tokenizer.size())) {
  std::vector<std::pair<std::string_view, Token>> sorted;
  for (const Token token : tokens) sorted.emplace_back(tokenizer.piece(token), token);
  std::ranges::sort(sorted);

  std::vector<size_t> path;
  std::string_view previous;
  for (const auto& [piece, token] : sorted) {
    // A second token with the same piece gets a last branch of its own.
    const size_t shared = std::ranges::mismatch(piece, previous).in1 - piece.begin();
    path.resize(std::min(shared, piece.size() - 1));
    while (path.size() < piece.size()) {
      branches_.push_back({.depth = static_cast<uint32_t>(path.size()),
                           .token = no_token,
                           .byte = static_cast<uint8_t>(piece[path.size()])});
      path.push_back(branches_.size() - 1);
    }
    branches_.back().token = token;
    const uint8_t length = plain_length(piece);
    for (const size_t at : path) {
      branches_[at].end = branches_.size();
      branches_[at].plain_length = std::max(branches_[at].plain_length, length);
    }
    for (size_t room = length; room <= most_plain; ++room) plain_[room].add(token);
    longest_ = std::max(longest_, piece.size());
    previous = piece;
  }
}

TokenMask TokenTrie::readable(Recognizer& recognizer, Recognizer::State state) const {
  const auto room = std::min<int64_t>(recognizer.plain_room(state), most_plain);
  TokenMask mask = plain_[room];
  std::vector<Recognizer::State> states(longest_ + 1, state);
  for (size_t at = 0; at < branches_.size();) {
    const Branch& branch = branches_[at];
    const Recognizer::State next = branch.plain_length <= room
                                       ? Recognizer::dead
                                       : recognizer.step(states[branch.depth], branch.byte);
    if (next == Recognizer::dead) {
      at = branch.end;
      continue;
    }
    if (branch.token != no_token) mask.add(branch.token);
    states[branch.depth + 1] = next;
    ++at;
  }
  return mask;
}

}  // namespace sprat::grammars
