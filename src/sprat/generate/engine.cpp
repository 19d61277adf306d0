#include "sprat/generate/engine.h"

#include <algorithm>
#include <utility>

#include "sprat/base/strings.h"
#include "sprat/generate/step_inputs.h"
#include "sprat/ops/call.h"
#include "sprat/ops/top_token.h"

namespace sprat {
namespace {

// A larger step outlasts its launches, and its plan would hold much memory.
constexpr int64_t most_replayed_tokens = 64;

bool replays(const Decoder& decoder, const EngineOptions& options) {
  return !decoder.input_device().is_host() && !options.eager && environment("SPRAT_EAGER") != "1";
}

}  // namespace

Engine::Engine(const Decoder& decoder, const EngineOptions& options)
    : decoder_(decoder),
      capacity_(fit_cache(decoder.spec(), options,
                          cache_budget(decoder.spec(), options, decoder.placement()),
                          decoder.placement())),
      cache_(decoder.spec().caches(options.cache_type_for(decoder.spec())), capacity_.groups,
             [&](size_t layer) -> Device& {
               return decoder.placement().of_layer(decoder.spec(), layer);
             }),
      scheduler_({options.batch_for(decoder.placement()), logit_rows_per_step, capacity_.groups}) {
  if (replays(decoder, options)) replayer_.emplace(decoder.input_device());
}

int64_t Engine::cache_bytes() const {
  int64_t bytes = 0;
  for (size_t group = 0; group < capacity_.groups.size(); ++group) {
    bytes += scheduler_.ledger(group).touched_pages() * capacity_.groups[group].page_bytes;
  }
  return bytes;
}

int64_t Engine::pages() const {
  int64_t count = 0;
  for (const CacheGroup& group : capacity_.groups) count += group.pages;
  return count;
}

int64_t Engine::free_pages() const {
  int64_t count = 0;
  for (size_t i = 0; i < capacity_.groups.size(); ++i) count += scheduler_.ledger(i).free_pages();
  return count;
}

bool Engine::needs_marks() const {
  return std::ranges::any_of(
      capacity_.groups, [](const CacheGroup& group) { return group.retention != Retention(); });
}

bool Engine::step() {
  const Scheduler::Plan plan = scheduler_.plan();
  if (plan.slices.empty()) return false;
  for (size_t group = 0; group < plan.groups.size(); ++group) {
    for (const auto& [from, to] : plan.groups[group].copies) cache_.copy_page(group, from, to);
  }
  try {
    evaluate(plan);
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

bool Engine::needs_logits(const Scheduler::Slice& slice) const {
  const auto entry = handlers_.find(slice.id);
  return slice.wanted > 0 && entry != handlers_.end() && !entry->second->top_token;
}

void Engine::evaluate(const Scheduler::Plan& plan) {
  bool watched = false;
  bool picks_top = !decoder_.placement().of_output().is_host();
  for (const Scheduler::Slice& slice : plan.slices) {
    watched = watched || watchers_.contains(slice.id);
    picks_top = picks_top && !needs_logits(slice);
  }

  const StepInputs inputs(scheduler_, plan, capacity_.context);
  enum Result { logits, hidden, top_tokens };
  const auto compute = [&](const Tensor& block) -> std::vector<Tensor> {
    Batch batch = inputs.batch(block);
    batch.cache = &cache_;
    batch.keeps_hidden = watched;
    const Decoder::Output output = decoder_(batch);
    return {output.logits, output.hidden,
            picks_top ? call(ops::TopToken(), {output.logits})[0] : Tensor()};
  };
  std::vector<Tensor> results;
  if (replayer_ && inputs.tokens() <= most_replayed_tokens) {
    Replayer::Key key = inputs.layout();
    key.insert(key.end(), {watched, picks_top});
    results = replayer_->run(key, inputs.words(), compute);
  } else {
    results = compute(Tensor::of(inputs.words(), decoder_.input_device()));
  }
  read_results(results[logits], results[top_tokens]);
  show_hidden(plan.slices, results[hidden]);
}

void Engine::read_results(const Tensor& logits, const Tensor& top_tokens) {
  if (top_tokens.defined()) {
    top_tokens_.resize(top_tokens.shape()[0]);
    top_tokens.device().copy_out(top_tokens_.data(), top_tokens.data<std::byte>(),
                                 top_tokens.bytes());
    // Logits that are not finite go to their handler after all, which can say what is wrong.
    if (std::ranges::count(top_tokens_, ops::TopToken::not_finite) == 0) return;
  }
  top_tokens_.clear();
  logits.copy_to_host(logits_);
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
  std::vector<std::shared_ptr<Handlers>> askers;
  for (const Scheduler::Slice& slice : slices) askers.push_back(handler_of(slice.id));

  std::exception_ptr failure;
  int64_t first_row = 0;
  for (size_t i = 0; i < slices.size(); first_row += slices[i++].wanted) {
    const Scheduler::Slice& slice = slices[i];
    const auto still_asked = [&] { return askers[i] && handler_of(slice.id) == askers[i]; };
    try {
      for (int64_t row = 0; row < slice.wanted && still_asked(); ++row) {
        const int64_t position = slice.first + slice.count - slice.wanted + row;
        if (top_tokens_.empty()) {
          askers[i]->logits(
              position, std::span(logits_).subspan((first_row + row) * vocabulary(), vocabulary()));
        } else {
          askers[i]->top_token(position, top_tokens_[first_row + row]);
        }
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
