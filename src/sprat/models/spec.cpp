#include "sprat/models/spec.h"

#include <algorithm>
#include <charconv>

namespace sprat {

const nn::MlpSpec* LayerSpec::mlp() const {
  const auto* both = std::get_if<nn::ExpertsBesideMlpSpec>(&feed_forward);
  return both != nullptr ? &both->mlp : std::get_if<nn::MlpSpec>(&feed_forward);
}

const nn::ExpertsSpec* LayerSpec::experts() const {
  const auto* both = std::get_if<nn::ExpertsBesideMlpSpec>(&feed_forward);
  return both != nullptr ? &both->experts : std::get_if<nn::ExpertsSpec>(&feed_forward);
}

CacheSpec LayerSpec::cache(CacheType type) const {
  return std::visit([type](const auto& spec) { return spec.cache(type); }, mixer);
}

std::vector<CacheSpec> DecoderSpec::caches(CacheType type) const {
  std::vector<CacheSpec> specs;
  specs.reserve(layers.size());
  for (const LayerSpec& layer : layers) specs.push_back(layer.cache(type));
  return specs;
}

int64_t DecoderSpec::cache_bytes(CacheType type, int64_t length) const {
  int64_t bytes = 0;
  for (const auto& [retention, page_bytes, pages] : cache_groups(caches(type))) {
    const int64_t kept = retention.window != 0 ? std::min(length, retention.window) : length;
    bytes += retention.recurrent ? page_bytes : page_bytes / page_positions * kept;
  }
  return bytes;
}

std::vector<LayerSpec> DecoderSpec::all_layers() const {
  std::vector<LayerSpec> all = layers;
  if (draft_layer) all.push_back(*draft_layer);
  return all;
}

const nn::ExpertsSpec* DecoderSpec::find_experts() const {
  const auto layer = std::ranges::find_if(layers, &LayerSpec::experts);
  return layer == layers.end() ? nullptr : layer->experts();
}

std::string layer_name(size_t index) { return "layers." + std::to_string(index); }

std::optional<size_t> layer_index(std::string_view name) {
  constexpr std::string_view prefix = "layers.";
  if (!name.starts_with(prefix)) return std::nullopt;
  size_t index = 0;
  std::from_chars(name.data() + prefix.size(), name.data() + name.size(), index);
  return index;
}

}  // namespace sprat
