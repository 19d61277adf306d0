#pragma once

#include <string>
#include <vector>

#include "sprat/base/json.h"
#include "sprat/io/stored_tensor.h"

namespace sprat {

/// The tensors of one file, which must cover its data exactly.
std::vector<StoredTensor> read_safetensors(const std::string& path,
                                           FileExtent extent = FileExtent::whole);

/// The object of texts that a file has beside its tensors, or null.
Json read_safetensors_metadata(const std::string& path);

/// The tensors of a model folder: its one safetensors file, or the shards that its index names.
std::vector<StoredTensor> read_safetensors_folder(const std::string& folder);

}  // namespace sprat
