#include "sprat/generate/engine.h"

#include <algorithm>
#include <utility>

#include "sprat/base/error.h"

namespace sprat {
namespace {

constexpr int64_t logit_rows_per_step = 128;
constexpr double cache_share_of_free_memory = 0.8;

}  // namespace

void check_engine_options(const DecoderSpec& spec, const EngineOptions& options) {
  if (options.batch < 1 || options.cached_contexts < 1 || options.context.value_or(1) < 1) {
    fail(Fault::argument, "the context, the batch and the cached contexts must be at least 1");
  }
  if (options.context > spec.context) {
    fail(Fault::argument, "a context of {} tokens is longer than the model's {}; ask for less",
         *options.context, spec.context);
  }
}

Engine::Capacity Engine::fit_to_memory(const Decoder& decoder, const EngineOptions& options) {
  const DecoderSpec& spec = decoder.spec();
  check_engine_options(spec, options);
  const int64_t page_bytes = spec.page_bytes(options.cache_type);
  const auto budget = static_cast<int64_t>(static_cast<double>(decoder.device().free_bytes()) *
                                           cache_share_of_free_memory);
  const int64_t most_pages = std::min<int64_t>(budget / page_bytes, INT32_MAX / page_positions);
  const int64_t context = options.context.value_or(
      std::min(spec.context, std::max<int64_t>(most_pages, 1) * page_positions));
  const int64_t pages = ceil_div(context, page_positions);
  if (pages > most_pages) {
    fail(Fault::resource, "a context of {} tokens needs {}, and {} can be spared; ask for less",
         context, human_bytes(pages * page_bytes), human_bytes(budget));
  }
  return {context, std::min(most_pages, pages * std::min(options.cached_contexts, most_pages))};
}

Engine::Engine(const Decoder& decoder, const EngineOptions& options)
    : decoder_(decoder),
      capacity_(fit_to_memory(decoder, options)),
      cache_(decoder.spec().caches(options.cache_type), capacity_.pages, decoder.device()),
      scheduler_({options.batch, logit_rows_per_step, cache_.group_count(), capacity_.pages}) {}

bool Engine::step() {
  const std::vector<Scheduler::Slice> slices = scheduler_.plan();
  if (slices.empty()) return false;
  evaluate(slices).copy_to_host(logits_);
  scheduler_.commit(slices);
  for (const Scheduler::Slice& slice : slices) evaluated_tokens_ += slice.count;
  deliver(slices);
  return true;
}

void Engine::run() {
  while (step()) {
  }
}

GroupAccess Engine::access(std::span<const Scheduler::Slice> slices, size_t group) const {
  Device& device = decoder_.device();
  const int64_t width = ceil_div(capacity_.context, page_positions);
  Tensor table(DType::i32, {std::ssize(slices), width}, device);
  std::vector<int32_t> slots;
  for (int64_t row = 0; const Scheduler::Slice& slice : slices) {
    const std::span<const int32_t> pages = scheduler_.pages(slice.id, group);
    device.copy_in(table.rows(row++, 1).data<std::byte>(), pages.data(), pages.size_bytes());
    for (int64_t at = slice.first; at < slice.first + slice.count; ++at) {
      slots.push_back(pages[at / page_positions] * page_positions + at % page_positions);
    }
  }
  return {std::move(table), Tensor::of(slots, device)};
}

Tensor Engine::evaluate(std::span<const Scheduler::Slice> slices) const {
  std::vector<int32_t> tokens;
  std::vector<int32_t> positions;
  std::vector<int32_t> sequences;
  std::vector<int32_t> wanted;
  for (const Scheduler::Slice& slice : slices) {
    const std::vector<Token>& all = scheduler_.tokens(slice.id);
    for (int64_t i = 0; i < slice.count; ++i) {
      if (i >= slice.count - slice.wanted) wanted.push_back(static_cast<int32_t>(tokens.size()));
      tokens.push_back(all[slice.first + i]);
      positions.push_back(static_cast<int32_t>(slice.first + i));
      sequences.push_back(static_cast<int32_t>(&slice - slices.data()));
    }
  }
  Caches caches = {cache_};
  for (size_t group = 0; group < cache_.group_count(); ++group) {
    caches.groups.push_back(access(slices, group));
  }
  Device& device = decoder_.device();
  return decoder_({.tokens = Tensor::of(tokens, device),
                   .positions = Tensor::of(positions, device),
                   .sequences = Tensor::of(sequences, device),
                   .wanted = Tensor::of(wanted, device),
                   .caches = &caches});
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
