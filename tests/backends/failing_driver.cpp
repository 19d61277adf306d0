// Preloaded, it makes Vulkan fail. With FAIL_vkQueueSubmit=3, say, that function works three times
// and then gives the error in FAILURE.
#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <atomic>
#include <cstdlib>
#include <string>

namespace {

template <auto Function, class... Arguments>
VkResult unless_failing(const std::string& name, Arguments... arguments) {
  static std::atomic<int> calls = 0;
  const char* allowed = std::getenv(("FAIL_" + name).c_str());
  if (allowed != nullptr && calls++ >= std::atoi(allowed)) {
    return static_cast<VkResult>(std::atoi(std::getenv("FAILURE")));
  }
  void* loader = dlopen("libvulkan.so.1", RTLD_NOW);
  return reinterpret_cast<decltype(Function)>(dlsym(loader, name.c_str()))(arguments...);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
VkResult vkCreateDevice(VkPhysicalDevice card, const VkDeviceCreateInfo* info,
                        const VkAllocationCallbacks* allocator, VkDevice* device) {
  return unless_failing<vkCreateDevice>(__func__, card, info, allocator, device);
}

VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo* info,
                          const VkAllocationCallbacks* allocator, VkDeviceMemory* memory) {
  return unless_failing<vkAllocateMemory>(__func__, device, info, allocator, memory);
}

VkResult vkCreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                  const VkComputePipelineCreateInfo* infos,
                                  const VkAllocationCallbacks* allocator, VkPipeline* pipelines) {
  return unless_failing<vkCreateComputePipelines>(__func__, device, cache, count, infos, allocator,
                                                  pipelines);
}

VkResult vkQueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* infos, VkFence fence) {
  return unless_failing<vkQueueSubmit>(__func__, queue, count, infos, fence);
}

VkResult vkWaitForFences(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all,
                         uint64_t timeout) {
  return unless_failing<vkWaitForFences>(__func__, device, count, fences, all, timeout);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
