#include "sprat/backends/vulkan/runtime/allocation.h"

#include "sprat/base/error.h"

namespace sprat::gpu {
namespace {

// The indices of the types of memory that serve, among those whose bit is `allowed`, best first.
// Of those with the same properties, Vulkan lists the quicker first.
std::vector<uint32_t> memory_types(const Adapter& adapter, MemoryUse use, uint32_t allowed = ~0U) {
  constexpr VkMemoryPropertyFlags on_card = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkMemoryPropertyFlags mappable =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  constexpr VkMemoryPropertyFlags cached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  const VkMemoryPropertyFlags better = use == MemoryUse::arguments ? on_card : cached;
  const std::vector<VkMemoryPropertyFlags> choices =
      use == MemoryUse::tensors ? std::vector{on_card} : std::vector{mappable | better, mappable};

  std::vector<uint32_t> types;
  for (const VkMemoryPropertyFlags wanted : choices) {
    for (uint32_t i = 0; i < adapter.memory.memoryTypeCount; ++i) {
      const VkMemoryPropertyFlags has = adapter.memory.memoryTypes[i].propertyFlags;
      if ((allowed >> i & 1) == 0 || (has & wanted) != wanted) continue;
      types.push_back(i);
      break;
    }
  }
  return types;
}

VkBufferCreateInfo buffer_info(int64_t bytes) {
  return {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
          .size = static_cast<VkDeviceSize>(bytes),
          .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                   VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                   VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
}

}  // namespace

uint32_t heap_of_tensors(const Adapter& adapter) {
  return adapter.memory.memoryTypes[memory_types(adapter, MemoryUse::tensors).front()].heapIndex;
}

std::unique_ptr<Allocation> Allocation::attempt(const Context& context, int64_t bytes,
                                                MemoryUse use) {
  auto made = std::make_unique<Allocation>(context, bytes);
  if (!made->find_memory(context.adapter, use)) return nullptr;
  check(vkBindBufferMemory(context.device, made->buffer(), made->memory_, 0), "allocate");
  const VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                          .buffer = made->buffer()};
  made->address_ = vkGetBufferDeviceAddress(context.device, &info);
  if (use != MemoryUse::tensors) {
    check(vkMapMemory(context.device, made->memory_, 0, VK_WHOLE_SIZE, 0, &made->mapped_),
          "map memory");
  }
  return made;
}

std::unique_ptr<Allocation> Allocation::make(const Context& context, int64_t bytes, MemoryUse use) {
  if (std::unique_ptr<Allocation> made = attempt(context, bytes, use)) return made;
  fail(Fault::resource, "vulkan has no room for {} that the host can reach", human_bytes(bytes));
}

Allocation::Allocation(const Context& context, int64_t bytes)
    : device_(context.device),
      bytes_(bytes),
      buffer_(device_, vkCreateBuffer, buffer_info(bytes), "allocate") {}

Allocation::~Allocation() {
  if (!is_forked_child()) vkFreeMemory(device_, memory_, nullptr);
}

bool Allocation::find_memory(const Adapter& adapter, MemoryUse use) {
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device_, buffer(), &needs);
  const VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                           .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  for (const uint32_t type : memory_types(adapter, use, needs.memoryTypeBits)) {
    const VkMemoryHeap& heap =
        adapter.memory.memoryHeaps[adapter.memory.memoryTypes[type].heapIndex];
    if (needs.size > heap.size) continue;
    const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                       type};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    const VkResult result = vkAllocateMemory(device_, &info, nullptr, &memory);
    if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY) continue;
    check(result, "allocate");
    memory_ = memory;
    return true;
  }
  return false;
}

}  // namespace sprat::gpu
