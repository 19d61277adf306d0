#pragma once

#include "sprat/backends/vulkan/runtime/adapter.h"

namespace sprat::gpu {

/// An object of a device, which is destroyed with this.
template <class Handle, void (*Destroy)(VkDevice, Handle, const VkAllocationCallbacks*)>
class Owned {
 public:
  /// `create` is one of Vulkan's functions, and `action` says what it does for an error.
  template <class Create, class Info>
  Owned(VkDevice device, Create create, const Info& info, std::string_view action)
      : device_(device) {
    check(create(device, &info, nullptr, &handle_), action);
  }
  Owned(const Owned&) = delete;
  ~Owned() {
    if (!is_forked_child()) Destroy(device_, handle_, nullptr);
  }

  const Handle& operator*() const { return handle_; }

 private:
  VkDevice device_;
  Handle handle_ = VK_NULL_HANDLE;
};

/// What every shader is given as push constants. shaders/prelude.glsl declares the same.
struct Launch {
  VkDeviceAddress finding;
  int32_t first_group;
};

/// An open card, and the one layout of all shaders: a Launch, and a uniform block of arguments.
/// It is never closed.
struct Context {
  explicit Context(const Adapter& opened);

  const Adapter& adapter;
  VkDevice device = nullptr;
  VkQueue queue = nullptr;
  VkDescriptorSetLayout arguments_layout = VK_NULL_HANDLE;
  VkPipelineLayout layout = VK_NULL_HANDLE;
};

}  // namespace sprat::gpu
