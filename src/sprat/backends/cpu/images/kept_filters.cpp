#include "sprat/backends/cpu/images/kept_filters.h"

#include <map>
#include <mutex>

namespace sprat::cpu {
namespace {

struct KeptFilters {
  std::weak_ptr<const std::byte> weight;
  /// One layout for each weight, so that trying several algorithms leaves nothing behind.
  std::string layout;
  Tensor packed;
};

struct FilterStore {
  std::mutex mutex;
  /// By the address, sizes and strides of the weight.
  std::map<std::array<int64_t, 9>, KeptFilters> entries;
};

FilterStore& filter_store() {
  static auto* store = new FilterStore;  // other threads may still call at exit
  return *store;
}

}  // namespace

Tensor kept_filters(const Tensor& weight, const std::string& layout, FunctionRef<Tensor()> make) {
  if (weight.storage().expired()) return make();
  std::array<int64_t, 9> key = {reinterpret_cast<intptr_t>(weight.data<void>())};
  for (size_t i = 0; i < 4; ++i) {
    key[1 + i] = weight.shape()[i];
    key[5 + i] = weight.stride(i);
  }
  FilterStore& store = filter_store();
  std::unique_lock lock(store.mutex);
  if (const auto found = store.entries.find(key); found != store.entries.end()) {
    const KeptFilters& kept = found->second;
    if (!kept.weight.expired() && kept.layout == layout) return kept.packed;
  }
  lock.unlock();
  forget_dead_filters();
  Tensor packed = make();
  lock.lock();
  store.entries[key] = {weight.storage(), layout, packed};
  return packed;
}

void forget_dead_filters() {
  FilterStore& store = filter_store();
  const std::lock_guard lock(store.mutex);
  std::erase_if(store.entries, [](const auto& entry) { return entry.second.weight.expired(); });
}

}  // namespace sprat::cpu
