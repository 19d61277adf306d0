#pragma once

#include "sprat/models/adapter.h"
#include "sprat/models/checkpoint.h"

namespace sprat {

/// All that write_adapter() writes.
inline constexpr std::string_view adapter_folder_files[] = {"adapter_config.json",
                                                            "adapter_model.safetensors"};

/// Saves an adapter for `model` as PEFT would, each file atomically. All its pairs must have one
/// rank, and the scale alpha / rank.
void write_adapter(const std::string& folder, const Adapter& adapter, double alpha,
                   const Checkpoint& model);

}  // namespace sprat
