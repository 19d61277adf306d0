#include "sprat/generate/scheduler.h"

#include <algorithm>

namespace sprat {

Scheduler::Scheduler(const Limits& limits) : limits_(limits) {
  for (const CacheGroup& group : limits.groups) ledgers_.push_back(Ledger::of(group));
}

Scheduler::Id Scheduler::open(int32_t adapter) {
  sequences_.emplace(next_id_, State{.adapter = adapter});
  return next_id_++;
}

Scheduler::Id Scheduler::fork(Id id) {
  State& copy = sequences_.emplace(next_id_, sequences_.at(id)).first->second;
  copy.busy = false;
  for (const auto& ledger : ledgers_) {
    ledger->fork(id, next_id_);
    ledger->truncate(next_id_, copy.cached);
  }
  return next_id_++;
}

void Scheduler::close(Id id) {
  rewind(id, 0);
  sequences_.erase(id);
}

void Scheduler::append(Id id, std::span<const Token> tokens, int64_t wanted) {
  State& state = sequences_.at(id);
  state.tokens.insert(state.tokens.end(), tokens.begin(), tokens.end());
  state.wanted_from = std::ssize(state.tokens) - wanted;
  if (state.wanted_from < state.cached) rewind(id, state.wanted_from);
  state.busy = state.pending() > 0;
}

void Scheduler::truncate(Id id, int64_t length) {
  State& state = sequences_.at(id);
  state.tokens.resize(length);
  state.busy = false;
  std::set<int64_t>& marks = state.bookmarks.marks;
  marks.erase(marks.upper_bound(length), marks.end());
  rewind(id, std::min(length, state.cached));
}

void Scheduler::mark(Id id, int64_t length) {
  std::set<int64_t>& marks = sequences_.at(id).bookmarks.marks;
  if (length > 0) marks.insert(length);
  if (marks.size() > most_marks) marks.erase(std::next(marks.begin()));
}

// Forgets the cache from `length` on, or from the last length before it that can be resumed.
void Scheduler::rewind(Id id, int64_t length) {
  State& state = sequences_.at(id);
  const auto resumes = [&](const auto& ledger) { return ledger->can_resume(id, length); };
  while (length > 0 && !std::ranges::all_of(ledgers_, resumes)) {
    do {
      --length;
    } while (length > 0 && !state.bookmarks.contains(length));
  }
  state.cached = length;
  for (const auto& ledger : ledgers_) {
    ledger->truncate(id, length);
    ledger->trim(id, length, state.bookmarks);
  }
}

Advance Scheduler::advance(Id id, int64_t count) const {
  const State& state = sequences_.at(id);
  return {id, state.cached, state.cached + count, std::ssize(state.tokens), state.bookmarks};
}

// Takes pages in every group or in none.
bool Scheduler::reserve(Id id, Plan& plan) {
  const Advance next = advance(id, std::min(sequences_.at(id).pending(), limits_.step_tokens));
  for (const auto& ledger : ledgers_) {
    ledger->trim(id, next.first, next.bookmarks);
    if (ledger->pages_needed(next) > ledger->free_pages()) return false;
  }
  for (size_t group = 0; group < ledgers_.size(); ++group) {
    ledgers_[group]->reserve(next, plan.groups[group]);
  }
  return true;
}

// Empties the cache of an idle sequence, or failing that of the youngest one after `id`.
bool Scheduler::evict_for(Id id) {
  std::optional<Id> victim;
  for (const auto& entry : sequences_) {
    const auto holds = [&](const auto& ledger) { return ledger->holds_any(entry.first); };
    if (std::ranges::none_of(ledgers_, holds) || (entry.second.busy && entry.first <= id)) continue;
    victim = entry.first;
    if (!entry.second.busy) break;
  }
  if (!victim) return false;
  if (busy(*victim)) ++preemptions_;
  rewind(*victim, 0);
  return true;
}

bool Scheduler::drop_bookmarks(Id id) {
  Bookmarks& bookmarks = sequences_.at(id).bookmarks;
  if (bookmarks.all_from != INT64_MAX) {
    bookmarks.all_from = INT64_MAX;
  } else if (!bookmarks.marks.empty()) {
    bookmarks.marks.erase(bookmarks.marks.begin());
  } else {
    return false;
  }
  return true;
}

Scheduler::Plan Scheduler::plan() {
  Plan plan = {.groups = std::vector<GroupPlan>(ledgers_.size())};
  std::vector<std::pair<Id, const State*>> ready;
  for (const auto& [id, state] : sequences_) {
    if (!state.busy) continue;
    bool reserved = reserve(id, plan);
    while (!reserved && (evict_for(id) || (ready.empty() && drop_bookmarks(id)))) {
      reserved = reserve(id, plan);
    }
    if (!reserved) break;  // younger ones would only take the pages that it is waiting for
    ready.emplace_back(id, &state);
  }
  const auto pending = [](auto entry) { return entry.second->pending(); };
  const auto prompts =
      std::ranges::stable_partition(ready, [&](auto entry) { return pending(entry) == 1; });
  const auto shortest = std::ranges::min_element(prompts, {}, pending);
  const State* overtaker = shortest != prompts.begin() ? shortest->second : nullptr;
  if (overtaker != nullptr) std::rotate(prompts.begin(), shortest, shortest + 1);

  int64_t tokens_left = limits_.step_tokens;
  int64_t rows_left = limits_.step_rows;
  for (const auto& [id, state] : ready) {
    const int64_t unwanted = std::max<int64_t>(0, state->wanted_from - state->cached);
    const int64_t share = state == overtaker ? tokens_left / 2 : tokens_left;
    const int64_t count = std::min({state->pending(), share, unwanted + rows_left});
    if (count == 0) continue;
    plan.slices.push_back({id, state->cached, count, std::max<int64_t>(0, count - unwanted)});
    tokens_left -= count;
    rows_left -= plan.slices.back().wanted;
    for (size_t group = 0; group < ledgers_.size(); ++group) {
      ledgers_[group]->assign(advance(id, count), plan.groups[group]);
    }
  }
  return plan;
}

void Scheduler::commit(const Plan& plan) {
  for (const Slice& slice : plan.slices) {
    State& state = sequences_.at(slice.id);
    state.cached += slice.count;
    state.wanted_from = std::max(state.wanted_from, state.cached);  // rows are given only once
    state.busy = state.pending() > 0;
    for (const auto& ledger : ledgers_) ledger->trim(slice.id, state.cached, state.bookmarks);
  }
}

void Scheduler::abandon(const Plan& plan) {
  for (const Slice& slice : plan.slices) rewind(slice.id, slice.first);
}

}  // namespace sprat
