#include "sprat/nn/cache.h"

#include <algorithm>

namespace sprat {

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
