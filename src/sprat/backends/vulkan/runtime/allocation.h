#pragma once

#include <memory>

#include "sprat/backends/vulkan/runtime/context.h"

namespace sprat::gpu {

enum class MemoryUse {
  tensors,    ///< on the card, and never mapped
  arguments,  ///< written by the host and read by shaders, so on the card if the host can reach it
  staging,    ///< copied to and from, so cached by the host if that can be
};

/// The index of the heap that tensors come from.
uint32_t heap_of_tensors(const Adapter& adapter);

/// Memory of the driver's, with a buffer over all of it.
class Allocation {
 public:
  /// Null if there is no room.
  static std::unique_ptr<Allocation> attempt(const Context& context, int64_t bytes, MemoryUse use);
  /// Throws if there is none.
  static std::unique_ptr<Allocation> make(const Context& context, int64_t bytes, MemoryUse use);

  /// Has no memory yet.
  Allocation(const Context& context, int64_t bytes);
  Allocation(const Allocation&) = delete;
  ~Allocation();

  VkBuffer buffer() const { return *buffer_; }
  int64_t bytes() const { return bytes_; }
  /// As shaders reach it.
  VkDeviceAddress address() const { return address_; }
  /// As the host does. Null for tensors.
  std::byte* mapped() const { return static_cast<std::byte*>(mapped_); }

 private:
  bool find_memory(const Adapter& adapter, MemoryUse use);

  VkDevice device_;
  int64_t bytes_;
  Owned<VkBuffer, vkDestroyBuffer> buffer_;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;
  VkDeviceAddress address_ = 0;
  void* mapped_ = nullptr;
};

/// A byte of a buffer, as copies name it.
struct Place {
  VkBuffer buffer;
  int64_t offset;
};

}  // namespace sprat::gpu
