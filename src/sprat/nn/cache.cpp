#include "sprat/nn/cache.h"

#include <algorithm>

#include "sprat/base/error.h"

namespace sprat {

DType cache_type_named(std::string_view name) {
  if (name == "f32") return DType::f32;
  if (name == "f16") return DType::f16;
  if (name == "q8_0") return DType::i8;
  fail(Fault::argument, "a cache is of f32, f16 or q8_0, not '{}'", name);
}

CacheStorage::CacheStorage(std::span<const CacheSpec> specs, int64_t pages, Device& device) {
  std::vector<CacheSpec> groups;
  for (const CacheSpec& spec : specs) {
    const size_t group = std::ranges::find(groups, spec) - groups.begin();
    if (group == groups.size()) groups.push_back(spec);
    const KvLayout& layout = spec.layout;
    layers_.push_back(
        {layout, Tensor(layout.type, {pages, layout.page_elements()}, device, Lifetime::sparse),
         group});
  }
  group_count_ = groups.size();
}

}  // namespace sprat
