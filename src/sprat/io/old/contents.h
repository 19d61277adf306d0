// Finds the layout that an old file has, and reads the file by it.
#pragma once

#include "sprat/io/old/layouts.h"

namespace sprat::old {

struct Contents {
  const Layout* layout = nullptr;
  /// Such as "ggjt v3".
  std::string container;
  Settings settings;
  Vocabulary vocabulary;
  /// All that the layout calls for, under GGUF's names but with the old order of rows.
  std::vector<StoredTensor> tensors;
};

/// The file must have a signature. `model_type` may be empty if the file fits only one type, or if
/// a config.json beside it chooses among those that it fits.
Contents read_contents(const std::shared_ptr<const MappedFile>& file, std::string_view model_type);

}  // namespace sprat::old
