#include "sprat/text/grammar/automaton.h"

#include <algorithm>
#include <set>

#include "sprat/base/utf8.h"
#include "sprat/text/tokenizer/characters.h"

namespace sprat::grammars {
namespace {

// The longest start of `marker` that ends the text, if that was `matched` long before `code`.
size_t matched_after(std::u32string_view marker, size_t matched, char32_t code) {
  const std::u32string_view before = marker.substr(0, matched);
  for (size_t length = matched + 1; length > 0; --length) {
    if (marker[length - 1] == code && before.ends_with(marker.substr(0, length - 1))) return length;
  }
  return 0;
}

}  // namespace

std::span<const Automaton::Edge> Automaton::State::edges_from(char32_t code) const {
  return {std::ranges::lower_bound(edges, code, {}, &Edge::last), edges.end()};
}

int32_t Automaton::State::target(char32_t code) const {
  const auto rest = edges_from(code);
  return !rest.empty() && rest.front().first <= code ? rest.front().target : refused;
}

void Automaton::State::add(Edge edge) {
  if (edges.empty() || edges.back().last + 1 != edge.first || edges.back().target != edge.target) {
    edges.push_back(edge);
  }
  edges.back().last = edge.last;
}

bool Automaton::accepts(std::u32string_view text) const {
  int32_t state = 0;
  for (const char32_t code : text) {
    state = states[state].target(code);
    if (state == refused) return false;
  }
  return states[state].accepts;
}

std::u32string characters_of(std::string_view text) {
  std::u32string codes;
  while (!text.empty()) {
    const std::string_view character = tokenization::first_character(text);
    codes += tokenization::code_of(character);
    text.remove_prefix(character.size());
  }
  return codes;
}

Automaton any_text() { return {{{.edges = {{0, last_code, 0}}, .accepts = true}}}; }

Automaton any_of_words(const std::vector<std::string>& words, Budget& budget) {
  std::set<std::u32string> sorted;
  for (const std::string& word : words) sorted.insert(characters_of(word));
  Automaton trie = {{{}}};
  for (const std::u32string& word : sorted) {
    budget.spend(16 * word.size());
    int32_t state = 0;
    for (const char32_t code : word) {
      if (trie.states[state].target(code) == Automaton::refused) {
        trie.states[state].add({code, code, static_cast<int32_t>(trie.states.size())});
        trie.states.emplace_back();
      }
      state = trie.states[state].target(code);
    }
    trie.states[state].accepts = true;
  }
  return trie;
}

Automaton text_before(std::string_view marker_text, Budget& budget) {
  const std::u32string marker = characters_of(utf8_text(marker_text, "a marker"));
  if (marker.empty()) return any_text();
  const std::set<char32_t> letters(marker.begin(), marker.end());
  return explore(size_t{0}, budget, [&](size_t matched, const auto& add) {
    budget.spend(marker.size() * marker.size());
    char32_t from = 0;
    for (const char32_t letter : letters) {
      if (from < letter) add(from, letter - 1, 0);
      const size_t next = matched_after(marker, matched, letter);
      if (next < marker.size()) add(letter, letter, next);
      from = letter + 1;
    }
    if (from <= last_code) add(from, last_code, 0);
    const std::u32string with_marker = marker.substr(0, matched) + marker;
    return with_marker.find(marker) == matched;
  });
}

Automaton minimized(const Automaton& automaton, Budget& budget) {
  // Each state is represented by the first that, so far, behaves as it does.
  std::vector<int32_t> like(automaton.states.size());
  for (std::vector<int32_t> before; before != like;) {
    before = like;
    std::map<std::u32string, int32_t> firsts;
    for (int32_t number = 0; number < std::ssize(like); ++number) {
      const Automaton::State& state = automaton.states[number];
      budget.spend(16 + 2 * state.edges.size());
      std::u32string behaviour(1, state.accepts);
      for (const auto& [first, last, target] : state.edges) {
        behaviour += {first, last, static_cast<char32_t>(before[target])};
      }
      like[number] = firsts.try_emplace(behaviour, number).first->second;
    }
  }
  return explore(int32_t{0}, budget, [&](int32_t number, const auto& add) {
    const Automaton::State& state = automaton.states[number];
    for (const auto& [first, last, target] : state.edges) add(first, last, like[target]);
    return state.accepts;
  });
}

Automaton intersection(const Automaton& a, const Automaton& b, Budget& budget) {
  return explore(std::pair(0, 0), budget, [&](std::pair<int, int> pair, const auto& add) {
    const Automaton::State& left = a.states[pair.first];
    const Automaton::State& right = b.states[pair.second];
    budget.spend(left.edges.size());
    for (const Automaton::Edge& one : left.edges) {
      for (const Automaton::Edge& other : right.edges_from(one.first)) {
        if (other.first > one.last) break;
        add(std::max(one.first, other.first), std::min(one.last, other.last),
            std::pair(one.target, other.target));
      }
    }
    return left.accepts && right.accepts;
  });
}

Automaton complement(const Automaton& automaton, Budget& budget) {
  static const Automaton::State sink;
  return explore(int32_t{0}, budget, [&](int32_t number, const auto& add) {
    const Automaton::State& state = number == Automaton::refused ? sink : automaton.states[number];
    char32_t from = 0;
    for (const Automaton::Edge& edge : state.edges) {
      if (from < edge.first) add(from, edge.first - 1, Automaton::refused);
      add(edge.first, edge.last, edge.target);
      from = edge.last + 1;
    }
    if (from <= last_code) add(from, last_code, Automaton::refused);
    return !state.accepts;
  });
}

}  // namespace sprat::grammars
