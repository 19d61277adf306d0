#pragma once

#include <span>
#include <vector>

#include "sprat/ops/kv_layout.h"

namespace sprat {

/// For "f32", "f16" and "q8_0". Throws on any other name.
DType cache_type_named(std::string_view name);

/// The state that one layer keeps for each sequence.
struct CacheSpec {
  KvLayout layout;

  int64_t page_bytes() const { return layout.page_elements() * size_of(layout.type); }
  bool operator==(const CacheSpec&) const = default;
};

/// The pages of every layer. Layers with equal specs form a group, in which one page number
/// stands for a page of each; every group has its own pool of numbers and its own page tables.
class CacheStorage {
 public:
  struct Layer {
    KvLayout layout;
    Tensor pages;
    size_t group;
  };

  /// Reserves addresses for `pages` pages in each layer. Memory is taken as they are written.
  CacheStorage(std::span<const CacheSpec> specs, int64_t pages, Device& device);

  size_t group_count() const { return group_count_; }
  const Layer& layer(size_t index) const { return layers_[index]; }

 private:
  std::vector<Layer> layers_;
  size_t group_count_ = 0;
};

/// Where one step reads and writes in the pages of one group.
struct GroupAccess {
  Tensor page_table;  ///< [sequences, width]
  Tensor slots;       ///< [tokens]
};

struct Caches {
  const CacheStorage& storage;
  std::vector<GroupAccess> groups;
};

}  // namespace sprat
