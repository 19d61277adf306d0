#include "sprat/generate/scheduler.h"

#include <algorithm>

#include "sprat/base/sizes.h"
#include "sprat/ops/page_size.h"

namespace sprat {

Scheduler::Scheduler(const Limits& limits)
    : limits_(limits), pools_(limits.groups, PagePool(limits.pages)) {}

Scheduler::Id Scheduler::open() {
  sequences_.emplace(next_id_, State{.pages = std::vector<std::vector<int32_t>>(limits_.groups)});
  return next_id_++;
}

Scheduler::Id Scheduler::fork(Id id) {
  State copy = sequences_.at(id);
  copy.busy = false;
  copy.cached -= copy.cached % page_positions;
  for (auto& pages : copy.pages) pages.resize(copy.cached / page_positions);
  const State& state = sequences_.emplace(next_id_, std::move(copy)).first->second;
  for (size_t group = 0; group < limits_.groups; ++group) {
    for (const int32_t page : state.pages[group]) pools_[group].share(page);
  }
  return next_id_++;
}

void Scheduler::close(Id id) {
  rewind(sequences_.at(id), 0);
  sequences_.erase(id);
}

void Scheduler::append(Id id, std::span<const Token> tokens, int64_t wanted) {
  State& state = sequences_.at(id);
  state.tokens.insert(state.tokens.end(), tokens.begin(), tokens.end());
  state.wanted_from = std::ssize(state.tokens) - wanted;
  if (state.wanted_from < state.cached) rewind(state, state.wanted_from);
  state.busy = state.pending() > 0;
}

void Scheduler::truncate(Id id, int64_t length) {
  State& state = sequences_.at(id);
  state.tokens.resize(length);
  state.busy = false;
  rewind(state, std::min(length, state.cached));
}

// Forgets the cache from `length` on. A shared page must not be written, so it goes whole.
void Scheduler::rewind(State& state, int64_t length) {
  for (size_t group = 0; group < limits_.groups && length % page_positions != 0; ++group) {
    if (pools_[group].shared(state.pages[group][length / page_positions])) {
      length -= length % page_positions;
    }
  }
  state.cached = length;
  for (size_t group = 0; group < limits_.groups; ++group) {
    std::vector<int32_t>& pages = state.pages[group];
    for (; std::ssize(pages) > ceil_div(length, page_positions); pages.pop_back()) {
      pools_[group].release(pages.back());
    }
  }
}

// Takes pages for all of a sequence's tokens or none, so that no prompt is begun in vain.
bool Scheduler::reserve(State& state) {
  const int64_t needed = ceil_div(std::ssize(state.tokens), page_positions);
  for (size_t group = 0; group < limits_.groups; ++group) {
    if (needed - std::ssize(state.pages[group]) > pools_[group].free_pages()) return false;
  }
  for (size_t group = 0; group < limits_.groups; ++group) {
    while (std::ssize(state.pages[group]) < needed) {
      state.pages[group].push_back(pools_[group].allocate());
    }
  }
  return true;
}

// Empties the cache of an idle sequence, or failing that of the youngest one after `id`.
bool Scheduler::evict_for(Id id) {
  State* victim = nullptr;
  for (auto& [other, state] : sequences_) {
    if (state.pages.front().empty() || (state.busy && other <= id)) continue;
    victim = &state;
    if (!state.busy) break;
  }
  if (victim != nullptr) rewind(*victim, 0);
  return victim != nullptr;
}

std::vector<Scheduler::Slice> Scheduler::plan() {
  std::vector<std::pair<Id, const State*>> ready;
  for (auto& [id, state] : sequences_) {
    if (!state.busy) continue;
    bool reserved = reserve(state);
    while (!reserved && evict_for(id)) reserved = reserve(state);
    if (!reserved) break;  // younger ones would only take the pages that it is waiting for
    ready.emplace_back(id, &state);
  }
  std::ranges::stable_partition(ready, [](auto entry) { return entry.second->pending() == 1; });

  std::vector<Slice> slices;
  int64_t tokens_left = limits_.step_tokens;
  int64_t rows_left = limits_.step_rows;
  for (const auto& [id, state] : ready) {
    const int64_t unwanted = std::max<int64_t>(0, state->wanted_from - state->cached);
    const int64_t count = std::min({state->pending(), tokens_left, unwanted + rows_left});
    if (count == 0) continue;
    slices.push_back({id, state->cached, count, std::max<int64_t>(0, count - unwanted)});
    tokens_left -= count;
    rows_left -= slices.back().wanted;
  }
  return slices;
}

void Scheduler::commit(std::span<const Slice> slices) {
  for (const Slice& slice : slices) {
    State& state = sequences_.at(slice.id);
    state.cached += slice.count;
    state.wanted_from = std::max(state.wanted_from, state.cached);  // rows are given only once
    state.busy = state.pending() > 0;
  }
}

}  // namespace sprat
