// Containers join, stack and reorder tensors in many ways. These undo that, so that layers see one
// form whatever the file, and redo it for a GGUF file that is being written.
#pragma once

#include "sprat/models/family.h"

namespace sprat {

/// A checkpoint's tensors in the form that layers ask for. It also settles what `spec` left to the
/// tensors: whether there is a draft layer, and whether the output matrix is tied.
TensorSet arrange_for_layers(std::span<const StoredTensor> stored, const Config& config,
                             bool from_gguf, const std::string& source, DecoderSpec& spec);

/// Brings tensors from that form into the one that the family has in GGUF.
void arrange_for_gguf(TensorSet& tensors, const Family& family, const DecoderSpec& spec);

}  // namespace sprat
