#pragma once

#include "sprat/models/adapter.h"
#include "sprat/models/stored_weights.h"

namespace sprat {

/// Reads a LoRA adapter that PEFT saved, for the model that `dry_run` has built. Throws, naming the
/// key or the tensor, for whatever does not fit that model or would not be applied. `notice` hears
/// of pairs that are left out because they are not for text.
Adapter read_adapter(const std::string& folder, const StoredWeights& dry_run, const Family& family,
                     const std::function<void(const std::string& line)>& notice);

}  // namespace sprat
