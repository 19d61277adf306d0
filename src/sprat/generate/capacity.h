// How large an Engine's cache may grow.
#pragma once

#include <optional>

#include "sprat/models/spec.h"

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

struct Capacity {
  int64_t context;
  std::vector<CacheGroup> groups;
};

/// Throws if the context that was asked for needs more than `budget` bytes. Room for snapshots and
/// for further contexts is given as far as the budget goes.
Capacity fit_cache(const DecoderSpec& spec, const EngineOptions& options, int64_t budget);

}  // namespace sprat
