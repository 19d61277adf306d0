#pragma once

#include <map>
#include <mutex>

#include "sprat/backends/vulkan/runtime/allocation.h"

namespace sprat::gpu {

/// A card's memory for tensors, whose pointers are the addresses that shaders use. Drivers allow
/// only some thousands of allocations, so small blocks share slabs. Safe to use from any thread.
class Heap {
 public:
  explicit Heap(const Context& context) : context_(context) {}

  int64_t free_bytes() const;
  /// Null if there is no room.
  std::byte* allocate(int64_t bytes);
  /// No work may still use the block.
  void release(std::byte* block);
  Place place_of(const std::byte* pointer) const;

 private:
  struct Slab {
    std::unique_ptr<Allocation> memory;
    /// Where each block in use begins and ends.
    std::map<VkDeviceAddress, VkDeviceAddress> blocks;

    /// Takes the first gap that is large enough. Null if there is none.
    std::byte* carve(int64_t bytes);
  };

  int64_t unclaimed_bytes() const;

  const Context& context_;
  mutable std::mutex mutex_;
  /// By address, from the highest, so that lower_bound() finds a pointer's slab.
  std::map<VkDeviceAddress, Slab, std::greater<>> slabs_;
  int64_t slab_bytes_ = 0;
};

}  // namespace sprat::gpu
