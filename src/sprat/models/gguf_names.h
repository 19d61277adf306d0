// What GGUF calls tensors.
#pragma once

#include "sprat/models/family.h"

namespace sprat {

TensorNaming gguf_naming(const Family& family);

/// A file's tensors, without those that are settings or serve something other than text.
TensorSet gguf_tensors(std::span<const StoredTensor> stored, const Family& family,
                       const std::string& source);

}  // namespace sprat
