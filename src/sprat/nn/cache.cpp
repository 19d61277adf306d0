#include "sprat/nn/cache.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/tensor/device.h"

namespace sprat {
namespace {

Retention retention_of(const CacheSpec& spec) { return {!spec.layout, spec.window}; }

size_t group_of(const CacheSpec& spec, std::span<const CacheGroup> groups) {
  return std::ranges::find(groups, retention_of(spec), &CacheGroup::retention) - groups.begin();
}

std::vector<std::pair<DType, int64_t>> page_types(const CacheSpec& spec) {
  std::vector<std::pair<DType, int64_t>> types;
  if (spec.layout) types.emplace_back(spec.layout->stored(), spec.layout->page_elements());
  for (const int64_t floats : spec.states) types.emplace_back(DType::f32, floats);
  return types;
}

}  // namespace

CacheType cache_type_named(std::string_view name) {
  for (const CacheType type : {CacheType::f32, CacheType::f16, CacheType::q8_0, CacheType::tq4}) {
    if (name == name_of(type)) return type;
  }
  fail(Fault::argument, "a cache is of f32, f16, q8_0 or tq4, not '{}'", name);
}

std::vector<CacheGroup> cache_groups(std::span<const CacheSpec> specs) {
  std::vector<CacheGroup> groups;
  for (const CacheSpec& spec : specs) {
    if (spec.empty()) continue;
    const size_t group = group_of(spec, groups);
    if (group == groups.size()) groups.push_back({retention_of(spec)});
    for (const auto& [type, elements] : page_types(spec)) {
      groups[group].page_bytes += elements * size_of(type);
    }
  }
  return groups;
}

CacheStorage::CacheStorage(std::span<const CacheSpec> specs, std::span<const CacheGroup> groups,
                           FunctionRef<Device&(size_t)> device_of) {
  for (const CacheSpec& spec : specs) {
    Device& device = device_of(layers_.size());
    Layer& layer = layers_.emplace_back(Layer{.spec = spec, .group = group_of(spec, groups)});
    for (const auto& [type, elements] : page_types(spec)) {
      layer.tensors.emplace_back(type, Shape{groups[layer.group].pages, elements}, device,
                                 Lifetime::sparse);
    }
  }
}

void CacheStorage::copy_page(size_t group, int64_t from, int64_t to) const {
  for (const Layer& layer : layers_) {
    if (layer.group != group) continue;
    for (const Tensor& pages : layer.tensors) {
      const Tensor source = pages.rows(from, 1);
      pages.device().copy_within(pages.rows(to, 1).data<std::byte>(), source.data<std::byte>(),
                                 source.bytes());
    }
  }
}

}  // namespace sprat
