// Containers join, stack and reorder tensors in many ways. These undo that, so that layers see one
// form whatever the file, and redo it for a GGUF file that is being written.
#pragma once

#include "sprat/models/family.h"

namespace sprat {

/// What begins the names of a decoder's tensors in a multimodal model, today and formerly.
inline constexpr std::string_view wrapped_decoder_prefixes[] = {"model.language_model.",
                                                                "language_model.model."};

/// A checkpoint's tensors in the form that layers ask for. It also settles what `spec` left to the
/// tensors: whether there is a draft layer, and whether the output matrix is tied.
TensorSet arrange_for_layers(std::span<const StoredTensor> stored, const Config& config,
                             bool from_gguf, const std::string& source, DecoderSpec& spec);

/// Brings tensors from that form into the one that the family has in GGUF.
void arrange_for_gguf(TensorSet& tensors, const Family& family, const DecoderSpec& spec);

/// Where a Hugging Face folder has a matrix that layers ask for.
struct FolderOrigin {
  /// Our name for the module that holds it, and how many rows that has.
  std::string module;
  int64_t rows;
  /// The layers' row i is row(i) there, and their column i is column(i).
  IndexMap row = std::identity();
  IndexMap column = std::identity();
};

/// For a module of so many rows, not in a draft layer. `spec` may have been read from GGUF.
FolderOrigin folder_origin(const std::string& module, int64_t rows, const Family& family,
                           const DecoderSpec& spec);

}  // namespace sprat
