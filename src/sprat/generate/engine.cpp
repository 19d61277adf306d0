#include "sprat/generate/engine.h"

#include <algorithm>
#include <utility>

#include "sprat/base/error.h"

namespace sprat {
namespace {

constexpr int64_t logit_rows_per_step = 128;
constexpr double cache_share_of_free_memory = 0.8;

int64_t cache_budget(const Device& device) {
  return static_cast<int64_t>(static_cast<double>(device.free_bytes()) *
                              cache_share_of_free_memory);
}

}  // namespace

Engine::Engine(const Decoder& decoder, const EngineOptions& options)
    : decoder_(decoder),
      capacity_(fit_cache(decoder.spec(), options, cache_budget(decoder.device()))),
      cache_(decoder.spec().caches(options.cache_type), capacity_.groups, decoder.device()),
      scheduler_({options.batch, logit_rows_per_step, capacity_.groups}) {}

int64_t Engine::cache_bytes() const {
  int64_t bytes = 0;
  for (size_t group = 0; group < capacity_.groups.size(); ++group) {
    bytes += scheduler_.ledger(group).touched_pages() * capacity_.groups[group].page_bytes;
  }
  return bytes;
}

bool Engine::step() {
  const Scheduler::Plan plan = scheduler_.plan();
  if (plan.slices.empty()) return false;
  for (size_t group = 0; group < plan.groups.size(); ++group) {
    for (const auto& [from, to] : plan.groups[group].copies) cache_.copy_page(group, from, to);
  }
  try {
    Caches caches = {cache_};
    const Decoder::Output output = decoder_(batch_of(plan, caches));
    output.logits.copy_to_host(logits_);
    show_hidden(plan.slices, output.hidden);
  } catch (...) {
    scheduler_.abandon(plan);
    throw;
  }
  scheduler_.commit(plan);
  for (const Scheduler::Slice& slice : plan.slices) evaluated_tokens_ += slice.count;
  deliver(plan.slices);
  return true;
}

void Engine::run() {
  while (step()) {
  }
}

GroupAccess Engine::access(const GroupPlan& plan) const {
  Device& device = decoder_.device();
  if (plan.tables.empty()) return {Tensor::of(plan.reads, device), Tensor::of(plan.writes, device)};
  const int64_t width = ceil_div(capacity_.context, page_positions);
  Tensor table(DType::i32, {std::ssize(plan.tables), width}, device);
  for (int64_t row = 0; const std::span<const int32_t> pages : plan.tables) {
    device.copy_in(table.rows(row++, 1).data<std::byte>(), pages.data(), pages.size_bytes());
  }
  return {std::move(table), Tensor::of(plan.writes, device)};
}

Batch Engine::batch_of(const Scheduler::Plan& plan, Caches& caches) const {
  std::vector<int32_t> tokens;
  std::vector<int32_t> positions;
  std::vector<int32_t> sequences;
  std::vector<int32_t> wanted;
  bool watched = false;
  for (const Scheduler::Slice& slice : plan.slices) {
    const std::vector<Token>& all = scheduler_.tokens(slice.id);
    for (int64_t i = 0; i < slice.count; ++i) {
      if (i >= slice.count - slice.wanted) wanted.push_back(static_cast<int32_t>(tokens.size()));
      tokens.push_back(all[slice.first + i]);
      positions.push_back(static_cast<int32_t>(slice.first + i));
      sequences.push_back(static_cast<int32_t>(&slice - plan.slices.data()));
    }
    watched |= watchers_.contains(slice.id);
  }
  for (const GroupPlan& group : plan.groups) caches.groups.push_back(access(group));
  Device& device = decoder_.device();
  return {.tokens = Tensor::of(tokens, device),
          .positions = Tensor::of(positions, device),
          .sequences = Tensor::of(sequences, device),
          .wanted = Tensor::of(wanted, device),
          .caches = &caches,
          .context = capacity_.context,
          .keeps_hidden = watched};
}

void Engine::show_hidden(std::span<const Scheduler::Slice> slices, const Tensor& hidden) const {
  for (int64_t row = 0; const Scheduler::Slice& slice : slices) {
    if (const auto watcher = watchers_.find(slice.id); watcher != watchers_.end()) {
      watcher->second(scheduler_.tokens(slice.id), slice.first, hidden.rows(row, slice.count));
    }
    row += slice.count;
  }
}

void Engine::deliver(std::span<const Scheduler::Slice> slices) {
  const auto handler_of = [&](Scheduler::Id id) {
    const auto entry = handlers_.find(id);
    return entry == handlers_.end() ? nullptr : entry->second;
  };
  // A handler may change any sequence, so note who asked for these rows before calling the first.
  std::vector<std::shared_ptr<LogitsHandler>> askers;
  for (const Scheduler::Slice& slice : slices) askers.push_back(handler_of(slice.id));

  std::exception_ptr failure;
  const float* rows = logits_.data();
  for (size_t i = 0; i < slices.size(); rows += slices[i++].wanted * vocabulary()) {
    const Scheduler::Slice& slice = slices[i];
    const auto still_asked = [&] { return askers[i] && handler_of(slice.id) == askers[i]; };
    try {
      for (int64_t row = 0; row < slice.wanted && still_asked(); ++row) {
        (*askers[i])(slice.first + slice.count - slice.wanted + row,
                     {rows + row * vocabulary(), static_cast<size_t>(vocabulary())});
      }
    } catch (...) {
      if (!failure) failure = std::current_exception();
      if (still_asked()) scheduler_.truncate(slice.id, std::ssize(scheduler_.tokens(slice.id)));
    }
    if (still_asked() && !scheduler_.busy(slice.id)) handlers_.erase(slice.id);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sprat
