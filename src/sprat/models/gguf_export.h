#pragma once

#include "sprat/base/function_ref.h"
#include "sprat/models/checkpoint.h"

namespace sprat {

struct ExportSummary {
  int64_t parameters = 0;
  int64_t file_bytes = 0;
  /// The bytes of the matrices, by the name of their format.
  std::map<std::string_view, int64_t> formats;
  /// What the user should know of the result, one line each.
  std::vector<std::string> warnings;
};

/// Writes the model as one GGUF file, which appears at `path` whole or not at all. `progress` is
/// told how many bytes of tensors have been written, and may throw to give up. The adapter in the
/// folder `lora`, if there is one, is merged in before anything is rounded.
ExportSummary export_gguf(const Checkpoint& checkpoint, const Mix& mix, const std::string& path,
                          const std::optional<std::string>& lora,
                          FunctionRef<void(uint64_t done, uint64_t total)> progress);

}  // namespace sprat
