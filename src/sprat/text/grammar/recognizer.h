#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "sprat/text/grammar/stacks.h"

namespace sprat::grammars {

/// Reads a grammar's texts byte by byte. It is a deterministic automaton that is built as it is
/// used: a state is a set of parse stacks, and a step that was taken before is one look-up.
/// For one thread. Steps throw if the grammar takes too much work.
class Recognizer {
 public:
  using State = int32_t;
  /// No text of the grammar starts with what was read.
  static constexpr State dead = 0;

  explicit Recognizer(const Node& root);

  State start();
  State step(State state, uint8_t byte) {
    const State next = steps_[state * 256 + byte];
    return next != unknown ? next : learn_step(state, byte);
  }
  State read(State state, std::string_view bytes);
  /// The state after a special token with this piece.
  State read_special(State state, std::string_view piece);

  bool is_complete(State state) const;
  bool can_continue(State state);
  bool takes_special_tokens(State state) const;
  /// See Scanner::plain_room.
  int64_t plain_room(State state) const;

  /// To be called for each token. Renews the allowance of work and, if the tables have grown
  /// large, forgets all states but `kept`, which it renames. Returns whether it forgot.
  bool renew(State& kept);

 private:
  static constexpr State unknown = -1;

  const std::vector<Frame>& tops(State state) const { return store_.tops(stacks_[state]); }
  State learn_step(State state, uint8_t byte);
  State advance(State state, std::string_view bytes, bool special);
  State settle();
  void expand(const Frame& frame, std::vector<Frame>& leaves);
  State state_of(Stacks stacks);

  const Node& root_;
  StackStore store_;
  std::vector<Stacks> stacks_;  ///< of each state
  std::unordered_map<Stacks, State> states_;
  std::vector<State> steps_;  ///< [state, byte]
  std::vector<Frame> pending_;
  int64_t kept_frames_ = 0;
};

}  // namespace sprat::grammars
