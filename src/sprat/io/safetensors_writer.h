#pragma once

#include <map>
#include <string>

#include "sprat/tensor/tensor.h"

namespace sprat {

/// Writes a file that appears whole or not at all. The tensors may lie on any device, and f32 ones
/// may have any strides. PyTorch's users expect the metadata {"format", "pt"}.
void write_safetensors(const std::string& path, const std::map<std::string, Tensor>& tensors,
                       const std::map<std::string, std::string>& metadata);

}  // namespace sprat
