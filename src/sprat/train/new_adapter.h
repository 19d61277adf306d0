#pragma once

#include "sprat/models/stored_weights.h"

namespace sprat::train {

struct LoraOptions {
  int64_t rank = 8;
  /// The pairs are scaled by alpha / rank.
  double alpha = 16;
  /// The ends of the paths of the modules to adapt, such as "q_proj". By default, all linear
  /// modules but the output layer and the routers of experts.
  std::vector<std::string> targets;
  uint64_t seed = 0;
};

/// An adapter that changes nothing yet, drawn as PEFT draws one, and the same for a folder as for
/// its GGUF file. Throws if a target names no module of the model that `dry_run` has built.
Adapter new_adapter(const StoredWeights& dry_run, const Family& family, const LoraOptions& options);

}  // namespace sprat::train
