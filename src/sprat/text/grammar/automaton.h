// Regular sets of texts, as deterministic automata over Unicode characters.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sprat/text/grammar/budget.h"

namespace sprat::grammars {

inline constexpr char32_t last_code = 0x10FFFF;

/// State 0 is the start. A character with no edge is refused.
struct Automaton {
  static constexpr size_t most_states = 30'000;
  static constexpr int32_t refused = -1;

  struct Edge {
    char32_t first;
    char32_t last;
    int32_t target;
  };
  struct State {
    /// In order, and disjoint.
    std::vector<Edge> edges;
    bool accepts = false;

    /// The edges that end at `code` or later.
    std::span<const Edge> edges_from(char32_t code) const;
    int32_t target(char32_t code) const;
    /// Appends an edge that lies after all the others.
    void add(Edge edge);
  };

  std::vector<State> states;

  bool accepts(std::u32string_view text) const;
};

/// Builds the automaton whose states are the keys reachable from `start`. `visit(key, add)` calls
/// `add(first, last, next_key)` for each edge in order, and returns whether the key accepts.
template <class Key, class Visit>
Automaton explore(const Key& start, Budget& budget, const Visit& visit) {
  std::map<Key, int32_t> numbers = {{start, 0}};
  std::vector<const Key*> keys = {&numbers.begin()->first};
  Automaton automaton;
  while (automaton.states.size() < keys.size()) {
    if (keys.size() > Automaton::most_states) budget.give_up();
    budget.spend(24);
    const Key& key = *keys[automaton.states.size()];
    Automaton::State& state = automaton.states.emplace_back();
    state.accepts = visit(key, [&](char32_t first, char32_t last, const Key& next) {
      budget.spend(6);
      const auto [entry, is_new] = numbers.try_emplace(next, keys.size());
      if (is_new) keys.push_back(&entry->first);
      state.add({first, last, entry->second});
    });
  }
  return automaton;
}

/// The characters of valid UTF-8.
std::u32string characters_of(std::string_view text);

Automaton any_text();
Automaton any_of_words(const std::vector<std::string>& words, Budget& budget);
/// Texts in which an appended `marker` is the first. All texts if it is empty.
Automaton text_before(std::string_view marker, Budget& budget);

/// With the states that no text tells apart merged. It makes a pass for each character of the
/// longest text needed to tell two apart.
Automaton minimized(const Automaton& automaton, Budget& budget);
Automaton intersection(const Automaton& a, const Automaton& b, Budget& budget);
Automaton complement(const Automaton& automaton, Budget& budget);

}  // namespace sprat::grammars
