#pragma once

#include <deque>

#include "sprat/backends/vulkan/runtime/allocation.h"
#include "sprat/backends/vulkan/runtime/pipelines.h"

namespace sprat::gpu {

/// What Queue::stream points to.
class Dispatcher {
 public:
  virtual ~Dispatcher() = default;
  virtual void dispatch(const Shader& shader, int groups, const Arguments& arguments) = 0;
};

/// What all of a card's commands refer to.
struct Workshop {
  explicit Workshop(const Adapter& adapter);

  Context context;
  Pipelines pipelines{context};
  /// Holds the one Finding.
  std::unique_ptr<Allocation> finding;
};

/// A command buffer, and the arguments of its shaders. Each command follows all that were
/// submitted before it, and sees what they wrote.
class Commands final : public Dispatcher {
 public:
  explicit Commands(Workshop& workshop);

  /// Forgets what was recorded, which must not be running.
  void begin(VkCommandBufferUsageFlags usage);
  void dispatch(const Shader& shader, int groups, const Arguments& arguments) override;
  void copy(Place target, Place source, int64_t bytes);
  /// Once the buffer has run, the host sees what it wrote.
  void end();

  VkCommandBuffer buffer() const { return buffer_; }

 private:
  /// A uniform buffer, of which each launch binds a stretch.
  struct Sheet {
    explicit Sheet(const Context& context);

    std::unique_ptr<Allocation> memory;
    Owned<VkDescriptorPool, vkDestroyDescriptorPool> pool;
    VkDescriptorSet set = VK_NULL_HANDLE;
  };

  void bind(const Arguments& arguments);
  void await_earlier(VkPipelineStageFlags stage, VkAccessFlags access);

  Workshop& workshop_;
  Owned<VkCommandPool, vkDestroyCommandPool> pool_;
  VkCommandBuffer buffer_ = nullptr;
  std::deque<Sheet> sheets_;
  size_t launches_ = 0;
};

}  // namespace sprat::gpu
