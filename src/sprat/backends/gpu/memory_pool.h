#pragma once

#include <functional>
#include <mutex>

#include "sprat/backends/gpu/driver.h"

namespace sprat::gpu {

/// Keeps freed blocks by size class. A block may be given out again while a kernel that uses it is
/// still queued, because its next user is queued later.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  /// `source` gives the blocks that the pool lacks.
  explicit MemoryPool(std::function<Buffer(int64_t bytes)> source) : source_(std::move(source)) {}

  /// The buffer keeps the pool alive.
  Buffer allocate(int64_t bytes);
  int64_t idle_bytes() const;
  void release_idle();

 private:
  std::function<Buffer(int64_t)> source_;
  mutable std::mutex mutex_;
  std::vector<Buffer> idle_[64];
};

}  // namespace sprat::gpu
