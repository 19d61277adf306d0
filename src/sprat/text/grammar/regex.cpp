#include "sprat/text/grammar/regex.h"

#include <algorithm>
#include <set>

#include "sprat/text/grammar/regex_parser.h"

namespace sprat::grammars {
namespace {

// Thompson's construction, and then the subset construction. A lookahead is compiled to an
// automaton for the whole rest of the text, and a thread that passes it carries that along.
class RegexCompiler {
 public:
  explicit RegexCompiler(Budget& budget) : budget_(budget) {}

  // With `searches`, the match may start anywhere. `at_start` is whether ^ holds at first.
  Automaton compile(const Regex& regex, bool searches, bool at_start) {
    add({.codes = &everything_, .next = {matched}});
    int32_t first = emit(regex, matched);
    if (searches) {
      first = add({.next = {first}});
      const int32_t skip = add({.codes = &everything_, .next = {first}});
      program_[first].next.push_back(skip);
    }
    return explore(closure({{first}}, at_start), budget_,
                   [&](const Threads& threads, const auto& add_edge) {
                     visit_edges(threads, add_edge);
                     return std::ranges::any_of(threads, [&](auto& one) { return accepts(one); });
                   });
  }

 private:
  struct Instruction {
    const CodeSet* codes = nullptr;
    const Regex* assertion = nullptr;
    std::vector<int32_t> next;
  };
  struct Thread {
    int32_t at;
    /// States of `conditions_` that must all accept when the text ends.
    std::set<int32_t> conditions;

    auto operator<=>(const Thread&) const = default;
  };
  using Threads = std::vector<Thread>;
  static constexpr int32_t matched = 0;

  int32_t add(Instruction instruction) {
    budget_.spend(32);
    program_.push_back(std::move(instruction));
    return static_cast<int32_t>(program_.size() - 1);
  }

  int32_t emit(const Regex& regex, int32_t next) {
    budget_.spend(4);
    switch (regex.kind) {
      case Regex::Kind::character: return add({.codes = &regex.codes, .next = {next}});
      case Regex::Kind::sequence:
        for (size_t at = regex.parts.size(); at-- > 0;) next = emit(regex.parts[at], next);
        return next;
      case Regex::Kind::choice: {
        Instruction fork;
        for (const Regex& part : regex.parts) fork.next.push_back(emit(part, next));
        return add(std::move(fork));
      }
      case Regex::Kind::repeat: return emit_repeat(regex.parts.front(), regex.counts, next);
      default: return add({.assertion = &regex, .next = {next}});
    }
  }

  int32_t emit_repeat(const Regex& part, Counts counts, int32_t next) {
    int32_t first = next;
    if (counts.most == Counts::unbounded) {
      first = add({.next = {next}});
      const int32_t body = emit(part, first);
      program_[first].next.push_back(body);
    } else {
      for (int64_t count = counts.least; count < counts.most; ++count) {
        first = add({.next = {emit(part, first), next}});
      }
    }
    for (int64_t count = 0; count < counts.least; ++count) first = emit(part, first);
    return first;
  }

  int32_t condition_of(const Regex& assertion, bool at_start) {
    if (assertion.kind == Regex::Kind::end) return 0;
    const auto offset = static_cast<int32_t>(conditions_.size());
    const auto [entry, is_new] = lookaheads_.try_emplace({&assertion, at_start}, offset);
    if (!is_new) return entry->second;
    Automaton rest = RegexCompiler(budget_).compile(assertion.parts.front(), false, at_start);
    if (assertion.kind == Regex::Kind::not_ahead) rest = complement(rest, budget_);
    for (Automaton::State& state : rest.states) {
      for (Automaton::Edge& edge : state.edges) edge.target += offset;
      conditions_.push_back(std::move(state));
    }
    return offset;
  }

  Threads closure(Threads pending, bool at_start) {
    std::set<Thread> seen;
    Threads waiting;
    while (!pending.empty()) {
      Thread thread = std::move(pending.back());
      pending.pop_back();
      budget_.spend(16 * (1 + thread.conditions.size()));
      if (thread.at == matched && thread.conditions.empty()) return {thread};
      if (!seen.insert(thread).second) continue;
      const Instruction& instruction = program_[thread.at];
      if (instruction.codes != nullptr) {
        waiting.push_back(std::move(thread));
        continue;
      }
      if (const Regex* assertion = instruction.assertion) {
        if (assertion->kind != Regex::Kind::start) {
          thread.conditions.insert(condition_of(*assertion, at_start));
        } else if (!at_start) {
          continue;
        }
      }
      for (const int32_t next : instruction.next) pending.push_back({next, thread.conditions});
    }
    std::ranges::sort(waiting);
    return waiting;
  }

  bool accepts(const Thread& thread) const {
    const auto holds = [&](int32_t state) { return conditions_[state].accepts; };
    return thread.at == matched && std::ranges::all_of(thread.conditions, holds);
  }

  // Between two neighbouring cuts, all characters do the same to these threads.
  std::vector<char32_t> cuts_of(const Threads& threads) {
    std::vector<char32_t> cuts;
    const auto cut = [&](char32_t first, char32_t last) {
      budget_.spend(4);
      cuts.insert(cuts.end(), {first, last + 1});
    };
    for (const Thread& thread : threads) {
      for (const auto& [first, last] : *program_[thread.at].codes) cut(first, last);
      for (const int32_t state : thread.conditions) {
        for (const Automaton::Edge& edge : conditions_[state].edges) cut(edge.first, edge.last);
      }
    }
    std::ranges::sort(cuts);
    cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
    return cuts;
  }

  Threads moved_by(const Threads& threads, char32_t code) {
    Threads moved;
    for (const Thread& thread : threads) {
      budget_.spend(2 + 4 * thread.conditions.size());
      const Instruction& instruction = program_[thread.at];
      if (!tidy_set_has(*instruction.codes, code)) continue;
      Thread next = {instruction.next.front()};
      for (const int32_t state : thread.conditions) {
        next.conditions.insert(conditions_[state].target(code));
      }
      if (!next.conditions.contains(Automaton::refused)) moved.push_back(std::move(next));
    }
    return moved;
  }

  template <class AddEdge>
  void visit_edges(const Threads& threads, const AddEdge& add_edge) {
    const std::vector<char32_t> cuts = cuts_of(threads);
    std::map<Threads, Threads> closures;
    for (size_t at = 1; at < cuts.size(); ++at) {
      const auto [entry, is_new] = closures.try_emplace(moved_by(threads, cuts[at - 1]));
      if (is_new) entry->second = closure(entry->first, false);
      budget_.spend(entry->second.size());
      if (!entry->second.empty()) add_edge(cuts[at - 1], cuts[at] - 1, entry->second);
    }
  }

  Budget& budget_;
  const CodeSet everything_ = {{0, last_code}};
  std::vector<Instruction> program_;
  /// The first is that of $.
  std::vector<Automaton::State> conditions_ = {{.accepts = true}};
  std::map<std::pair<const Regex*, bool>, int32_t> lookaheads_;
};

}  // namespace

Automaton texts_matching(std::string_view pattern, Budget& budget) {
  return RegexCompiler(budget).compile(parse_regex(pattern, budget), true, true);
}

}  // namespace sprat::grammars
