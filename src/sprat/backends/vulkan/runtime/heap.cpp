#include "sprat/backends/vulkan/runtime/heap.h"

#include <algorithm>
#include <bit>

#include "sprat/base/error.h"
#include "sprat/base/sizes.h"

namespace sprat::gpu {
namespace {

constexpr int64_t block_alignment = 256;
constexpr int64_t shared_slab_bytes = 64 << 20;
constexpr int64_t largest_shared_block = shared_slab_bytes / 8;

VkDeviceAddress address_of(const std::byte* pointer) {
  return std::bit_cast<VkDeviceAddress>(pointer);
}

}  // namespace

std::byte* Heap::Slab::carve(int64_t bytes) {
  VkDeviceAddress start = memory->address();
  for (const auto& [begin, end] : blocks) {
    if (start + bytes <= begin) break;
    start = begin + round_up(static_cast<int64_t>(end - begin), block_alignment);
  }
  if (start + bytes > memory->address() + memory->bytes()) return nullptr;
  blocks[start] = start + bytes;
  return std::bit_cast<std::byte*>(start);
}

// Many drivers would give more, from the host's memory, and then run at a crawl.
int64_t Heap::unclaimed_bytes() const {
  const Adapter& adapter = context_.adapter;
  const uint32_t heap = heap_of_tensors(adapter);
  if (!adapter.has(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME)) {
    return static_cast<int64_t>(adapter.memory.memoryHeaps[heap].size) - slab_bytes_;
  }
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  VkPhysicalDeviceMemoryProperties2 memory = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                              &budget};
  vkGetPhysicalDeviceMemoryProperties2(adapter.handle, &memory);
  return static_cast<int64_t>(budget.heapBudget[heap] - budget.heapUsage[heap]);
}

int64_t Heap::free_bytes() const {
  const std::lock_guard lock(mutex_);
  return std::max<int64_t>(unclaimed_bytes(), 0);
}

std::byte* Heap::allocate(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  for (auto& [address, slab] : slabs_) {
    if (slab.memory->bytes() != shared_slab_bytes) continue;  // it must go with its one block
    if (std::byte* block = slab.carve(bytes)) return block;
  }
  const int64_t room = unclaimed_bytes();
  if (bytes > room) return nullptr;
  if (const int64_t most = context_.adapter.largest_allocation; bytes > most) {
    fail(Fault::resource,
         "vulkan holds tensors of up to {} on this card, not {}; use a smaller --context or "
         "--batch, or --cpu-experts",
         human_bytes(most), human_bytes(bytes));
  }
  const bool shares = bytes <= largest_shared_block && shared_slab_bytes <= room;
  Slab slab = {
      Allocation::attempt(context_, shares ? shared_slab_bytes : bytes, MemoryUse::tensors)};
  std::byte* block = slab.memory ? slab.carve(bytes) : nullptr;
  if (block == nullptr) return nullptr;
  slab_bytes_ += slab.memory->bytes();
  const VkDeviceAddress address = slab.memory->address();
  slabs_[address] = std::move(slab);
  return block;
}

void Heap::release(std::byte* block) {
  const std::lock_guard lock(mutex_);
  const auto found = slabs_.lower_bound(address_of(block));
  Slab& slab = found->second;
  slab.blocks.erase(address_of(block));
  if (!slab.blocks.empty()) return;
  slab_bytes_ -= slab.memory->bytes();
  slabs_.erase(found);
}

Place Heap::place_of(const std::byte* pointer) const {
  const std::lock_guard lock(mutex_);
  const auto& [address, slab] = *slabs_.lower_bound(address_of(pointer));
  return {slab.memory->buffer(), static_cast<int64_t>(address_of(pointer) - address)};
}

}  // namespace sprat::gpu
