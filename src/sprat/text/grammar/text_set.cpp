#include "sprat/text/grammar/text_set.h"

#include <algorithm>

#include "sprat/text/grammar/scanner.h"

namespace sprat::grammars {
namespace {

constexpr int32_t no_way = INT32_MAX;

void drop_surrogates(Automaton::State& state) {
  std::vector<Automaton::Edge> kept;
  for (const auto& [first, last, target] : state.edges) {
    if (first < 0xD800) kept.push_back({first, std::min<char32_t>(last, 0xD7FF), target});
    if (last > 0xDFFF) kept.push_back({std::max<char32_t>(first, 0xE000), last, target});
  }
  state.edges = std::move(kept);
}

bool takes_every_plain_character(const Automaton::State& state) {
  char32_t next = 0;
  for (const Automaton::Edge& edge : state.edges) {
    while (next < edge.first && !is_plain(next)) ++next;
    if (next < edge.first) return false;
    next = edge.last == 0xD7FF ? 0xE000 : edge.last + 1;
  }
  return next > last_code;
}

}  // namespace

bool TextSet::has(std::string_view text) const {
  const std::u32string codes = characters_of(text);
  return length.has(std::ssize(codes)) && automaton.accepts(codes);
}

TextPaths::TextPaths(TextSet set, Budget& budget) : set_(std::move(set)) {
  std::vector<Automaton::State>& states = set_.automaton.states;
  if (set_.length.least > longest || states.size() > Automaton::most_states) budget.give_up();
  if (set_.length.most != Counts::unbounded) set_.length = set_.length & Counts{0, longest};

  Sources sources(states.size());
  for (int32_t number = 0; number < std::ssize(states); ++number) {
    drop_surrogates(states[number]);
    budget.spend(16 + 4 * states[number].edges.size());
    for (const Automaton::Edge& edge : states[number].edges) {
      std::vector<int32_t>& list = sources[edge.target];
      if (list.empty() || list.back() != number) list.push_back(number);
    }
  }
  measure_distances(sources, budget);
  find_open_states(sources);
}

void TextPaths::measure_distances(const Sources& sources, Budget& budget) {
  const auto size = static_cast<int32_t>(sources.size());
  distances_.assign(size, no_way);
  std::vector<int32_t> reached;
  const auto reach = [&](int32_t number, int32_t distance) {
    if (distances_[number] != no_way) return;
    distances_[number] = distance;
    reached.push_back(number);
  };
  for (int32_t number = 0; number < size; ++number) {
    if (state(number).accepts) reach(number, 0);
  }
  for (size_t at = 0; at < reached.size(); ++at) {
    const int32_t number = reached[at];
    for (const int32_t source : sources[number]) reach(source, distances_[number] + 1);
  }

  for (int64_t row = 1; row <= set_.length.least; ++row) {
    distances_.resize(distances_.size() + size, no_way);
    for (int32_t number = 0; number < size; ++number) {
      budget.spend(1 + sources[number].size());
      const int32_t rest = distances_[(row - 1) * size + number];
      if (rest == no_way) continue;
      for (const int32_t source : sources[number]) {
        int32_t& distance = distances_[row * size + source];
        distance = std::min(distance, rest + 1);
      }
    }
  }
}

void TextPaths::find_open_states(const Sources& sources) {
  open_.assign(sources.size(), true);
  std::vector<int32_t> closed;
  const auto close = [&](int32_t number) {
    if (open_[number]) closed.push_back(number);
    open_[number] = false;
  };
  for (int32_t number = 0; number < std::ssize(sources); ++number) {
    if (distances_[number] == no_way || !takes_every_plain_character(state(number))) close(number);
  }
  for (size_t at = 0; at < closed.size(); ++at) {
    for (const int32_t source : sources[closed[at]]) close(source);
  }
}

bool TextPaths::is_viable(int32_t state, int64_t count) const {
  const Counts left = set_.length.after(count);
  const int32_t distance = distances_[left.least * open_.size() + state];
  return distance != no_way && distance <= left.most;
}

int64_t TextPaths::plain_room(int32_t state, int64_t count) const {
  const bool only_length_matters = open_.size() == 1;
  if (!open_[state] || (set_.length.most != Counts::unbounded && !only_length_matters)) return 0;
  return set_.length.after(count).most;
}

}  // namespace sprat::grammars
