#pragma once

#include <vector>

#include "sprat/text/grammar/automaton.h"
#include "sprat/text/grammar/counts.h"

namespace sprat::grammars {

/// The texts of an automaton that have an allowed number of characters. Lengths are kept apart
/// from the automaton, so that a large bound costs no states.
struct TextSet {
  Automaton automaton = any_text();
  Counts length;

  bool has(std::string_view text) const;
};

/// Knows from where in a TextSet the end can still be reached.
class TextPaths {
 public:
  /// Longer texts are left out of the set, unless it has no bound at all.
  static constexpr int64_t longest = (1 << 21) - 1;

  TextPaths(TextSet set, Budget& budget);

  /// Without the surrogates, which are not characters.
  const Automaton::State& state(int32_t number) const { return set_.automaton.states[number]; }
  Counts length() const { return set_.length; }

  /// Whether a text of `count` characters that led to a state starts some text of the set.
  bool is_viable(int32_t state, int64_t count) const;
  /// See Scanner::plain_room.
  int64_t plain_room(int32_t state, int64_t count) const;

 private:
  using Sources = std::vector<std::vector<int32_t>>;

  void measure_distances(const Sources& sources, Budget& budget);
  void find_open_states(const Sources& sources);

  TextSet set_;
  /// [n, state]: the fewest characters, but at least n, that lead from the state to an end.
  std::vector<int32_t> distances_;
  /// Whether the automaton can go on to an end after any run of plain characters.
  std::vector<bool> open_;
};

}  // namespace sprat::grammars
