#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>

#include "sprat/generate/sequence.h"
#include "sprat/models/decoder.h"

namespace sprat {

struct EngineOptions {
  /// The most tokens in a sequence. By default the model's full length, if memory allows.
  std::optional<int64_t> context;
  /// The most tokens in one step.
  int64_t batch = 512;
  DType cache_type = DType::f16;
  /// How many full contexts the cache may grow to, memory allowing. Any number of sequences may
  /// be open: they take turns when it is full.
  int64_t cached_contexts = 1;
};

/// Throws if the options cannot suit the model. For finding out before its weights are loaded.
void check_engine_options(const DecoderSpec& spec, const EngineOptions& options);

/// Evaluates any number of sequences together. They join and leave between steps, and a token's
/// logits are the same bits whatever shares its step. One thread owns an Engine and its sequences.
class Engine {
 public:
  /// The decoder must outlive the Engine.
  explicit Engine(const Decoder& decoder, const EngineOptions& options = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  int64_t context() const { return capacity_.context; }
  int64_t vocabulary() const { return decoder_.spec().vocabulary; }
  /// How many tokens have gone through the model.
  int64_t evaluated_tokens() const { return evaluated_tokens_; }

  /// Evaluates one batch and calls the handlers of its logits. False if there was nothing to do.
  /// If handlers throw, their requests end, the others are served, and the first is rethrown.
  bool step();

  /// Steps until there is nothing to do.
  void run();

 private:
  friend class Sequence;

  struct Capacity {
    int64_t context;
    int64_t pages;
  };

  static Capacity fit_to_memory(const Decoder& decoder, const EngineOptions& options);
  Tensor evaluate(std::span<const Scheduler::Slice> slices) const;
  GroupAccess access(std::span<const Scheduler::Slice> slices, size_t group) const;
  void deliver(std::span<const Scheduler::Slice> slices);

  const Decoder& decoder_;
  Capacity capacity_;
  CacheStorage cache_;
  Scheduler scheduler_;
  // Shared, so that a handler survives replacing itself, and so that replacement can be noticed.
  std::map<Scheduler::Id, std::shared_ptr<LogitsHandler>> handlers_;
  std::vector<float> logits_;
  int64_t evaluated_tokens_ = 0;
};

}  // namespace sprat
