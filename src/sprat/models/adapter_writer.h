#pragma once

#include "sprat/models/adapter.h"
#include "sprat/models/checkpoint.h"

namespace sprat {

/// Saves an adapter for `model` as PEFT would, each file atomically. All its pairs must have one
/// rank, and the scale alpha / rank.
void write_adapter(const std::string& folder, const Adapter& adapter, double alpha,
                   const Checkpoint& model);

}  // namespace sprat
