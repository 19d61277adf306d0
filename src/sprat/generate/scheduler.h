#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "sprat/base/token.h"
#include "sprat/generate/page_pool.h"

namespace sprat {

/// Decides which tokens each step evaluates, and which pages hold them. It deals only in integers.
///
/// The cache is only ever an optimisation: a sequence keeps its tokens, and evaluating them again
/// gives the same bits. So when pages run out, some sequence simply loses its own.
class Scheduler {
 public:
  using Id = int64_t;

  struct Limits {
    int64_t step_tokens;
    /// The most rows of logits in a step, each of which is as large as the vocabulary.
    int64_t step_rows;
    size_t groups;
    /// In each group. One sequence of the greatest length must fit.
    int64_t pages;
  };

  /// Consecutive tokens of one sequence. Its last `wanted` tokens need logits.
  struct Slice {
    Id id;
    int64_t first;
    int64_t count;
    int64_t wanted;
  };

  explicit Scheduler(const Limits& limits);

  Id open();
  /// Opens an idle sequence with the same tokens, sharing the full pages of the first.
  Id fork(Id id);
  void close(Id id);

  /// Adds tokens and asks for the sequence to be evaluated to its end, with logits for its last
  /// `wanted` tokens. This replaces any earlier request.
  void append(Id id, std::span<const Token> tokens, int64_t wanted);
  /// Keeps the first `length` tokens, and withdraws any request.
  void truncate(Id id, int64_t length);

  /// The work of the next step; none if no sequence has a request. Older sequences get pages
  /// first. Those that need one token go first, so that a long prompt does not stall them.
  std::vector<Slice> plan();
  /// Records that a plan was evaluated. Nothing else may be called between the two.
  void commit(std::span<const Slice> slices);

  const std::vector<Token>& tokens(Id id) const { return sequences_.at(id).tokens; }
  bool busy(Id id) const { return sequences_.at(id).busy; }
  std::span<const int32_t> pages(Id id, size_t group) const {
    return sequences_.at(id).pages[group];
  }
  int64_t free_pages(size_t group) const { return pools_[group].free_pages(); }

 private:
  struct State {
    std::vector<Token> tokens;
    std::vector<std::vector<int32_t>> pages;  ///< for each group
    int64_t cached = 0;
    int64_t wanted_from = 0;
    bool busy = false;

    int64_t pending() const { return std::ssize(tokens) - cached; }
  };

  void rewind(State& state, int64_t length);
  bool reserve(State& state);
  bool evict_for(Id id);

  Limits limits_;
  std::vector<PagePool> pools_;
  std::map<Id, State> sequences_;
  Id next_id_ = 0;
};

}  // namespace sprat
