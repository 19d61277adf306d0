#pragma once

#include <string>
#include <vector>

#include "sprat/io/stored_tensor.h"

namespace sprat {

/// The tensors of one file, which must cover its data exactly.
std::vector<StoredTensor> read_safetensors(const std::string& path,
                                           FileExtent extent = FileExtent::whole);

/// The tensors of a model folder: its one safetensors file, or the shards that its index names.
std::vector<StoredTensor> read_safetensors_folder(const std::string& folder);

}  // namespace sprat
