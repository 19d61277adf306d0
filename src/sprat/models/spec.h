// A decoder as data. Each field names a mechanism; nothing here or in the decoder names a family.
#pragma once

#include <optional>
#include <vector>

#include "sprat/models/rope.h"
#include "sprat/nn/attention.h"
#include "sprat/nn/mlp.h"
#include "sprat/nn/norm.h"

namespace sprat {

inline constexpr int64_t max_layers = 1024;
inline constexpr int64_t max_head_size = 4096;

struct LayerSpec {
  nn::AttentionSpec attention;
  nn::MlpSpec mlp;
};

struct DecoderSpec {
  int64_t vocabulary = 0;
  int64_t width = 0;
  /// The longest sequence that the model was made for.
  int64_t context = 0;
  nn::NormSpec norm;
  std::vector<LayerSpec> layers;

  std::optional<RopeSpec> rope;
  /// A table of `context` position embeddings is added to those of the tokens.
  bool learned_positions = false;
  /// The embedding is also the output matrix.
  bool tied = false;
  /// The last hidden state has outliers that 8 bits cannot hold.
  bool output_outliers = false;

  /// One for each layer.
  std::vector<CacheSpec> caches(DType type) const {
    std::vector<CacheSpec> specs;
    specs.reserve(layers.size());
    for (const LayerSpec& layer : layers) specs.push_back(layer.attention.cache(type));
    return specs;
  }

  /// The memory that one page takes, over all layers.
  int64_t page_bytes(DType type) const {
    int64_t bytes = 0;
    for (const CacheSpec& cache : caches(type)) bytes += cache.page_bytes();
    return bytes;
  }
};

}  // namespace sprat
