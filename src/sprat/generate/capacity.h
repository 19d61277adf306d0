// How large an Engine's cache may grow, and what else its steps need.
#pragma once

#include <optional>

#include "sprat/models/placement.h"

namespace sprat {

/// The most rows of logits in one step.
inline constexpr int64_t logit_rows_per_step = 128;

struct EngineOptions {
  /// The most tokens in a sequence. By default the model's full length, if memory allows. A GPU
  /// takes all of its cache at once, so there the default goes past 32,768 tokens only as far as a
  /// quarter of the free memory does.
  std::optional<int64_t> context;
  /// The most tokens in one step. By default 512 on the CPU, and 2048 on a GPU.
  std::optional<int64_t> batch;
  /// By default the family's own, which is f16 unless that would spoil its results.
  std::optional<CacheType> cache_type;
  /// How many full contexts the cache may grow to, memory allowing. Any number of sequences may
  /// be open: they take turns when it is full.
  int64_t cached_contexts = 1;
  /// A GPU launches each kernel by itself, and replays no step. SPRAT_EAGER=1 does the same.
  bool eager = false;

  int64_t batch_for(const Placement& placement) const {
    return batch.value_or(placement.of_output().is_host() ? 512 : 2048);
  }
  CacheType cache_type_for(const DecoderSpec& spec) const {
    return cache_type.value_or(spec.cache_type);
  }
};

/// Throws if the options cannot suit the model. For finding out before its weights are loaded.
void check_engine_options(const DecoderSpec& spec, const EngineOptions& options);

struct Capacity {
  int64_t context;
  std::vector<CacheGroup> groups;
};

/// The bytes that a cache may take, for the layers on the CPU and for those on a GPU.
struct CacheBudget {
  int64_t cpu = 0;
  int64_t gpu = 0;
};

/// What is free now, less what the steps will need.
CacheBudget cache_budget(const DecoderSpec& spec, const EngineOptions& options,
                         const Placement& placement);

/// Throws if the context that was asked for needs more than the budget. Room for snapshots and
/// for further contexts is given as far as the budget goes.
Capacity fit_cache(const DecoderSpec& spec, const EngineOptions& options, CacheBudget budget,
                   const Placement& placement = {});

/// The least cache that a GPU must hold for a sequence of `context` tokens.
int64_t gpu_cache_bytes(const DecoderSpec& spec, const EngineOptions& options,
                        const Placement& placement, int64_t context);

/// A generous estimate of the activations of the largest step.
int64_t activation_bytes(const DecoderSpec& spec, const EngineOptions& options,
                         const Placement& placement);

}  // namespace sprat
