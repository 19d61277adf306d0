#include "sprat/backends/gpu/memory_pool.h"

#include <algorithm>
#include <bit>

namespace sprat::gpu {

Buffer MemoryPool::allocate(int64_t bytes) {
  const int size_class = std::bit_width(static_cast<uint64_t>(std::max<int64_t>(bytes, 256) - 1));
  Buffer block;
  if (const std::lock_guard lock(mutex_); !idle_[size_class].empty()) {
    block = std::move(idle_[size_class].back());
    idle_[size_class].pop_back();
  }
  if (!block) block = source_(int64_t{1} << size_class);
  return {block.get(), [pool = shared_from_this(), size_class, block](std::byte*) {
            const std::lock_guard lock(pool->mutex_);
            pool->idle_[size_class].push_back(block);
          }};
}

int64_t MemoryPool::idle_bytes() const {
  const std::lock_guard lock(mutex_);
  int64_t bytes = 0;
  for (int size_class = 0; const auto& blocks : idle_) bytes += std::ssize(blocks) << size_class++;
  return bytes;
}

void MemoryPool::release_idle() {
  const std::lock_guard lock(mutex_);
  for (auto& blocks : idle_) blocks.clear();
}

}  // namespace sprat::gpu
