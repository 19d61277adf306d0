#include "sprat/generate/fitting.h"

#include <algorithm>

namespace sprat {

GpuNeeds gpu_needs(const StoredWeights& dry_run, const EngineOptions& options,
                   const Placement& placement) {
  if (placement.of_output().is_host()) return {};
  const DecoderSpec& spec = dry_run.spec();
  const int64_t context = options.context.value_or(std::min(spec.context, assured_context));
  GpuNeeds needs = {.weights = dry_run.shares(placement).gpu,
                    .cache = gpu_cache_bytes(spec, options, placement, context),
                    .work = activation_bytes(spec, options, placement),
                    .context = context};
  needs.work += needs.total() / 20;
  return needs;
}

Placement fit_placement(const StoredWeights& dry_run, const EngineOptions& options,
                        Placement wanted, int64_t free_bytes) {
  const auto fits = [&] { return gpu_needs(dry_run, options, wanted).total() <= free_bytes; };
  if (fits()) return wanted;
  wanted.cpu_experts = dry_run.spec().find_experts() != nullptr;
  wanted.layers = std::min<int64_t>(wanted.layers, std::ssize(dry_run.spec().layers));
  while (!fits()) --wanted.layers;
  return wanted;
}

}  // namespace sprat
