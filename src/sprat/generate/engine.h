#pragma once

#include <map>
#include <memory>
#include <span>

#include "sprat/generate/capacity.h"
#include "sprat/generate/replayer.h"
#include "sprat/generate/sequence.h"
#include "sprat/models/decoder.h"

namespace sprat {

/// Evaluates any number of sequences together. They join and leave between steps. On the CPU, a
/// token's logits are the same bits whatever shares its step. One thread owns an Engine and its
/// sequences.
class Engine {
 public:
  /// The decoder must outlive the Engine.
  explicit Engine(const Decoder& decoder, const EngineOptions& options = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  int64_t context() const { return capacity_.context; }
  bool slides_context() const { return decoder_.spec().slides_context; }
  int64_t vocabulary() const { return decoder_.spec().vocabulary; }
  /// How many tokens have gone through the model.
  int64_t evaluated_tokens() const { return evaluated_tokens_; }
  /// The memory that the cache has taken so far.
  int64_t cache_bytes() const;
  const CacheStorage& cache() const { return cache_; }
  /// Of all groups together.
  int64_t pages() const;
  int64_t free_pages() const;
  int64_t preemptions() const { return scheduler_.preemptions(); }
  /// Whether a sequence can go back only to its marks (Sequence::mark).
  bool needs_marks() const;

  /// Evaluates one batch and calls the handlers of its logits. False if there was nothing to do.
  /// If handlers throw, their requests end, the others are served, and the first is rethrown.
  bool step();

  /// Steps until there is nothing to do.
  void run();

 private:
  friend class Sequence;

  struct Handlers {
    LogitsHandler logits;
    TopTokenHandler top_token;
  };

  bool needs_logits(const Scheduler::Slice& slice) const;
  void evaluate(const Scheduler::Plan& plan);
  void read_results(const Tensor& logits, const Tensor& top_tokens);
  void show_hidden(std::span<const Scheduler::Slice> slices, const Tensor& hidden) const;
  void deliver(std::span<const Scheduler::Slice> slices);

  const Decoder& decoder_;
  Capacity capacity_;
  CacheStorage cache_;
  Scheduler scheduler_;
  std::optional<Replayer> replayer_;
  // Shared, so that a handler survives replacing itself, and so that replacement can be noticed.
  std::map<Scheduler::Id, std::shared_ptr<Handlers>> handlers_;
  std::map<Scheduler::Id, HiddenHandler> watchers_;
  // The results of the latest step. The logits count only if there are no top tokens.
  std::vector<Token> top_tokens_;
  std::vector<float> logits_;
  int64_t evaluated_tokens_ = 0;
};

}  // namespace sprat
