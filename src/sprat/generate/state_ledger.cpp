// The ledger of recurrent states. A sequence has a slot for its present length, and a snapshot is
// just the slot of an earlier length that was not written over.
#include <map>

#include "sprat/generate/ledger.h"
#include "sprat/ops/state_layout.h"

namespace sprat {
namespace {

class StateLedger final : public Ledger {
 public:
  explicit StateLedger(int64_t slots) : Ledger(slots) {}

  bool holds_any(SequenceId id) const override {
    const auto next = slots_.lower_bound({id, 0});
    return next != slots_.end() && next->first.first == id;
  }

  void fork(SequenceId from, SequenceId to) override {
    for (auto at = slots_.lower_bound({from, 0}); at != slots_.end(); ++at) {
      if (at->first >= std::pair(from, spare)) break;
      pool_.share(slots_[{to, at->first.second}] = at->second);
    }
  }

  bool can_resume(SequenceId id, int64_t length) const override {
    return length == 0 || slots_.contains({id, length});
  }

  void truncate(SequenceId id, int64_t length) override {
    release_if(id, [&](int64_t at) { return at > length; });
  }

  void trim(SequenceId id, int64_t length, const Bookmarks& bookmarks) override {
    release_if(id, [&](int64_t at) { return at < length && !bookmarks.contains(at); });
  }

  int64_t pages_needed(const Advance& advance) const override {
    return may_overwrite(advance) || slots_.contains({advance.id, spare}) ? 0 : 1;
  }

  void reserve(const Advance& advance, GroupPlan&) override {
    if (pages_needed(advance) != 0) slots_[{advance.id, spare}] = pool_.allocate();
  }

  void assign(const Advance& advance, GroupPlan& plan) override {
    const SequenceId id = advance.id;
    plan.reads.push_back(advance.first == 0 ? fresh_state : slots_.at({id, advance.first}));
    for (int64_t length = advance.first + 1; length < advance.end; ++length) {
      const bool kept = advance.bookmarks.contains(length) && pool_.free_pages() > 0;
      plan.writes.push_back(kept ? slots_[{id, length}] = pool_.allocate() : no_slot);
      plan.reads.push_back(running_state);
    }
    auto last = slots_.extract({id, slots_.contains({id, spare}) ? spare : advance.first});
    plan.writes.push_back(last.mapped());
    last.key().second = advance.end;
    slots_.insert(std::move(last));
  }

 private:
  // The length under which a slot waits between reserve() and assign().
  static constexpr int64_t spare = INT64_MAX;

  bool may_overwrite(const Advance& advance) const {
    return advance.first > 0 && !advance.bookmarks.contains(advance.first) &&
           !pool_.shared(slots_.at({advance.id, advance.first}));
  }

  template <class Test>
  void release_if(SequenceId id, Test unwanted) {
    for (auto at = slots_.lower_bound({id, 0}); at != slots_.end() && at->first.first == id;) {
      if (!unwanted(at->first.second)) {
        ++at;
        continue;
      }
      pool_.release(at->second);
      at = slots_.erase(at);
    }
  }

  // By sequence, and by the number of its tokens that the state has seen.
  std::map<std::pair<SequenceId, int64_t>, int32_t> slots_;
};

}  // namespace

std::unique_ptr<Ledger> make_state_ledger(int64_t slots) {
  return std::make_unique<StateLedger>(slots);
}

}  // namespace sprat
