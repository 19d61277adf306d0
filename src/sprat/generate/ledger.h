// Which sequence holds which pages of one cache group. All of it is integers.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <vector>

#include "sprat/generate/page_pool.h"
#include "sprat/nn/cache.h"

namespace sprat {

using SequenceId = int64_t;

/// The lengths, besides its present one, that a sequence hopes to go on from. A window and a
/// recurrent state cannot be rewound, so they keep what those lengths need, if there is room.
struct Bookmarks {
  std::set<int64_t> marks;
  /// And every length from this one on.
  int64_t all_from = INT64_MAX;

  bool contains(int64_t length) const { return length >= all_from || marks.contains(length); }
};

/// A sequence's next step: it may evaluate the tokens from `first` up to `end`, of `total`.
struct Advance {
  SequenceId id;
  int64_t first;
  int64_t end;
  int64_t total;
  const Bookmarks& bookmarks;
};

struct PageCopy {
  int32_t from;
  int32_t to;
};

/// A step's GroupAccess, and the pages to copy before it, because they were shared.
struct GroupPlan {
  /// A page table for each sequence, or a slot for each token.
  std::vector<std::span<const int32_t>> tables;
  std::vector<int32_t> reads;
  std::vector<int32_t> writes;
  std::vector<PageCopy> copies;
};

class Ledger {
 public:
  static std::unique_ptr<Ledger> of(const CacheGroup& group);
  virtual ~Ledger() = default;

  int64_t free_pages() const { return pool_.free_pages(); }
  /// The most pages that were ever in use at once.
  int64_t touched_pages() const { return pool_.touched_pages(); }

  virtual bool holds_any(SequenceId id) const = 0;
  virtual void fork(SequenceId from, SequenceId to) = 0;

  /// Whether the sequence could go on from `length`, which it has reached before.
  virtual bool can_resume(SequenceId id, int64_t length) const = 0;
  /// Releases whatever lies past `length`; at 0, everything.
  virtual void truncate(SequenceId id, int64_t length) = 0;
  /// Releases whatever neither `length` nor a bookmark needs.
  virtual void trim(SequenceId id, int64_t length, const Bookmarks& bookmarks) = 0;

  /// How many free pages reserve() would take.
  virtual int64_t pages_needed(const Advance& advance) const = 0;
  virtual void reserve(const Advance& advance, GroupPlan& plan) = 0;
  /// Adds a reserved advance to the plan. It may end sooner than was reserved.
  virtual void assign(const Advance& advance, GroupPlan& plan) = 0;

 protected:
  explicit Ledger(int64_t pages) : pool_(pages) {}

  PagePool pool_;
};

std::unique_ptr<Ledger> make_page_ledger(int64_t pages, int64_t window);
std::unique_ptr<Ledger> make_state_ledger(int64_t slots);

inline std::unique_ptr<Ledger> Ledger::of(const CacheGroup& group) {
  return group.retention.recurrent ? make_state_ledger(group.pages)
                                   : make_page_ledger(group.pages, group.retention.window);
}

}  // namespace sprat
