#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "sprat/base/token.h"
#include "sprat/generate/ledger.h"

namespace sprat {

/// Decides which tokens each step evaluates, and which pages hold them. It deals only in integers.
///
/// The cache is only ever an optimisation: a sequence keeps its tokens, and evaluating them again
/// gives the same bits. So when pages run out, some sequence simply loses its own.
class Scheduler {
 public:
  using Id = SequenceId;

  /// So many marks are kept for a sequence: its first, and its latest.
  static constexpr size_t most_marks = 4;

  struct Limits {
    int64_t step_tokens;
    /// The most rows of logits in a step, each of which is as large as the vocabulary.
    int64_t step_rows;
    /// Each must have pages for one sequence of the greatest length, without its bookmarks.
    std::vector<CacheGroup> groups;
  };

  /// Consecutive tokens of one sequence. Its last `wanted` tokens need logits.
  struct Slice {
    Id id;
    int64_t first;
    int64_t count;
    int64_t wanted;
  };

  struct Plan {
    std::vector<Slice> slices;
    /// Its page tables are valid until the Scheduler next changes.
    std::vector<GroupPlan> groups;
  };

  explicit Scheduler(const Limits& limits);

  /// The adapter stays with the sequence and its forks, so no page serves two.
  Id open(int32_t adapter = 0);
  /// Opens an idle sequence with the same tokens, sharing the cache of the first.
  Id fork(Id id);
  void close(Id id);

  /// Adds tokens and asks for the sequence to be evaluated to its end, with logits for its last
  /// `wanted` tokens. This replaces any earlier request.
  void append(Id id, std::span<const Token> tokens, int64_t wanted);
  /// Keeps the first `length` tokens, and withdraws any request. The cache goes back as far as
  /// it must: to that length, a mark or the start.
  void truncate(Id id, int64_t length);
  /// See Bookmarks. Neither helps for a length that was passed already.
  void mark(Id id, int64_t length);
  void mark_all_from(Id id, int64_t length) { sequences_.at(id).bookmarks.all_from = length; }

  /// The work of the next step; none if no sequence has a request. Older sequences get pages
  /// first. Those that need one token go first, so that a long prompt does not stall them; for
  /// the same reason the shortest prompt may have half of what is left, and the oldest has the
  /// rest.
  Plan plan();
  /// Records that a plan was evaluated. Only this or abandon() may follow plan().
  void commit(const Plan& plan);
  /// Records that it failed, and may have spoilt whatever it was to write.
  void abandon(const Plan& plan);

  const std::vector<Token>& tokens(Id id) const { return sequences_.at(id).tokens; }
  int32_t adapter(Id id) const { return sequences_.at(id).adapter; }
  bool busy(Id id) const { return sequences_.at(id).busy; }
  /// How many of its tokens need not be evaluated.
  int64_t cached(Id id) const { return sequences_.at(id).cached; }
  const Ledger& ledger(size_t group) const { return *ledgers_[group]; }
  /// How often a sequence that had a request lost its pages.
  int64_t preemptions() const { return preemptions_; }

 private:
  struct State {
    std::vector<Token> tokens;
    Bookmarks bookmarks;
    int64_t cached = 0;
    int64_t wanted_from = 0;
    int32_t adapter = 0;
    bool busy = false;

    int64_t pending() const { return std::ssize(tokens) - cached; }
  };

  Advance advance(Id id, int64_t count) const;
  void rewind(Id id, int64_t length);
  bool reserve(Id id, Plan& plan);
  bool evict_for(Id id);
  bool drop_bookmarks(Id id);

  Limits limits_;
  std::vector<std::unique_ptr<Ledger>> ledgers_;
  std::map<Id, State> sequences_;
  Id next_id_ = 0;
  int64_t preemptions_ = 0;
};

}  // namespace sprat
