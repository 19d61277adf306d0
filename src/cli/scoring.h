// What `perplexity` and `quantize --check` share.
#pragma once

#include "cli/device_arguments.h"
#include "sprat/generate/perplexity.h"

namespace sprat::cli {

struct ScoredModel {
  const Checkpoint& checkpoint;
  /// The folder of an adapter.
  std::optional<std::string> lora;
};

/// A text file, cut into chunks for a model.
class ScoredText {
 public:
  /// The context is 512 by default, or the model's own if that is less. Throws unless there is at
  /// least one chunk.
  ScoredText(const std::string& path, const Checkpoint& checkpoint, std::optional<int64_t> context,
             std::optional<int64_t> most_chunks);

  /// Loads the weights, and shows progress. `reference` is used as stored and with its
  /// family's cache, whatever `mix` and `cache_type` are.
  TextScore score(const DeviceArguments& device, const ScoredModel& model,
                  const std::optional<ScoredModel>& reference, const Mix* mix = nullptr,
                  std::optional<CacheType> cache_type = {}) const;

  std::string describe(const TextScore& score) const;
  std::string describe_as_json(const TextScore& score) const;

 private:
  void check_comparable(const Checkpoint& checkpoint, const Checkpoint& reference) const;

  std::string path_;
  std::string text_;
  int64_t context_;
  TextChunks chunks_;
  uint64_t chunk_bytes_ = 0;  // on average
};

}  // namespace sprat::cli
