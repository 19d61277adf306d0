// How much of a model a GPU can hold.
#pragma once

#include "sprat/generate/capacity.h"
#include "sprat/models/stored_weights.h"

namespace sprat {

/// Where no context is asked for, a GPU keeps room for this many tokens, or for the model's own.
inline constexpr int64_t assured_context = 8192;

/// The bytes that a placement needs on its GPU.
struct GpuNeeds {
  int64_t weights = 0;
  int64_t cache = 0;
  /// The activations, and what the driver loses in rounding and keeps for itself.
  int64_t work = 0;
  /// The tokens that `cache` is for.
  int64_t context = 0;

  int64_t total() const { return weights + cache + work; }
};

GpuNeeds gpu_needs(const StoredWeights& dry_run, const EngineOptions& options,
                   const Placement& placement);

/// `wanted`, if it needs no more than `free_bytes`. Otherwise the experts go to the CPU, and then
/// as many layers as must, if need be all.
Placement fit_placement(const StoredWeights& dry_run, const EngineOptions& options,
                        Placement wanted, int64_t free_bytes);

}  // namespace sprat
