#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sprat/base/function_ref.h"
#include "sprat/ops/kv_layout.h"

namespace sprat {

/// The inverse of name_of(). Throws on any other name.
CacheType cache_type_named(std::string_view name);

/// How much of a sequence's past a cache must keep.
struct Retention {
  /// One state that sums up all positions, and not a page for every few.
  bool recurrent = false;
  /// If not 0, only so many of the latest positions.
  int64_t window = 0;

  bool operator==(const Retention&) const = default;
};

/// What one layer keeps for each sequence: keys and values, recurrent states, or nothing.
struct CacheSpec {
  std::optional<KvLayout> layout;
  int64_t window = 0;
  /// The number of floats in each state.
  std::vector<int64_t> states;

  bool empty() const { return !layout && states.empty(); }
};

/// Layers with the same retention form a group, in which one page number stands for a page of each.
/// In a recurrent group a page is the slot of one state.
struct CacheGroup {
  Retention retention;
  int64_t page_bytes = 0;
  int64_t pages = 0;
};

/// The groups of some layers, with no pages yet.
std::vector<CacheGroup> cache_groups(std::span<const CacheSpec> specs);

/// The memory of every layer's cache.
class CacheStorage {
 public:
  struct Layer {
    CacheSpec spec;
    /// [pages, elements]: the keys and values, or else one for each state.
    std::vector<Tensor> tensors;
    size_t group = 0;

    Device& device() const { return tensors.front().device(); }
  };

  /// Makes room for the pages of `groups`. The CPU's memory is taken only as they are written.
  CacheStorage(std::span<const CacheSpec> specs, std::span<const CacheGroup> groups,
               FunctionRef<Device&(size_t layer)> device_of);

  const Layer& layer(size_t index) const { return layers_[index]; }
  void copy_page(size_t group, int64_t from, int64_t to) const;

 private:
  std::vector<Layer> layers_;
};

/// Where one step reads and writes in one group.
struct GroupAccess {
  /// The page tables [sequences, width], or the state that each token starts from.
  Tensor reads;
  /// The slot that each token writes.
  Tensor writes;
};

}  // namespace sprat
