#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <mutex>
#include <new>
#include <vector>

#include "sprat/base/error.h"
#include "sprat/base/machine.h"
#include "sprat/base/mapped_file.h"
#include "sprat/base/sizes.h"
#include "sprat/base/system.h"
#include "sprat/tensor/device.h"

namespace sprat {
namespace {

constexpr int64_t alignment = 64;
constexpr int64_t huge_page = 2 << 20;

#ifdef __SANITIZE_ADDRESS__
constexpr bool recycle = false;  // a recycled or rounded-up block would hide overruns
#else
constexpr bool recycle = true;
#endif

Buffer map_memory(int64_t bytes, int flags) {
  void* start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (start == MAP_FAILED) {
    fail(Fault::resource, "out of memory for {} more; use a smaller model or context",
         human_bytes(bytes));
  }
  return {static_cast<std::byte*>(start), [bytes](std::byte* block) { munmap(block, bytes); }};
}

std::byte* new_block(int64_t bytes) {
  return static_cast<std::byte*>(operator new(bytes, std::align_val_t{alignment}));
}

void delete_block(std::byte* block) { operator delete(block, std::align_val_t{alignment}); }

// Advises the system of the huge pages that lie wholly within a block.
void advise_whole_pages(std::byte* start, int64_t bytes, void (*advise)(std::span<std::byte>)) {
  const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(start) % huge_page);
  const int64_t whole = (bytes - skipped) / huge_page * huge_page;
  if (whole > 0) advise(std::span(start + skipped, whole));
}

// Keeps freed blocks by size class, so that a step touches no new pages.
class BlockPool {
 public:
  Buffer allocate(int64_t bytes) {
    const int size_class = std::bit_width(static_cast<uint64_t>(std::max(bytes, alignment) - 1));
    return {take(size_class), [this, size_class](std::byte* block) { give(block, size_class); }};
  }

 private:
  static constexpr int64_t most_idle_bytes = 512 << 20;

  // A free block holds the address of the next.
  struct FreeBlock {
    FreeBlock* next;
  };

  std::byte* take(int size_class) {
    const std::lock_guard lock(mutex_);
    FreeBlock* block = free_[size_class];
    if (block == nullptr) {
      std::byte* made = new_block(int64_t{1} << size_class);
      // A large image would otherwise miss the TLB at every few pixels.
      advise_whole_pages(made, int64_t{1} << size_class, prefer_huge_pages);
      return made;
    }
    free_[size_class] = block->next;
    idle_bytes_ -= int64_t{1} << size_class;
    return reinterpret_cast<std::byte*>(block);
  }

  void give(std::byte* block, int size_class) {
    const std::lock_guard lock(mutex_);
    if (idle_bytes_ + (int64_t{1} << size_class) > most_idle_bytes) return delete_block(block);
    free_[size_class] = new (block) FreeBlock{free_[size_class]};
    idle_bytes_ += int64_t{1} << size_class;
  }

  std::mutex mutex_;
  FreeBlock* free_[64] = {};
  int64_t idle_bytes_ = 0;
};

// Cuts long-lived buffers from large mappings, each unmapped when its last buffer goes. Most
// weights are smaller than a huge page, and only together can they use one.
class Arena {
 public:
  Buffer allocate(int64_t bytes) {
    bytes = round_up(bytes, alignment);
    const std::lock_guard lock(mutex_);
    Buffer mapping = mapping_.lock();
    if (!mapping || used_ + bytes > size_) {
      size_ = std::max(mapping_bytes, bytes + huge_page);
      mapping_ = mapping = map_memory(size_, 0);
      used_ = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(mapping.get()) % huge_page);
      advise_whole_pages(mapping.get(), size_, prefer_huge_pages);
    }
    used_ += bytes;
    std::byte* start = mapping.get() + used_ - bytes;
    // A neighbour may keep the mapping for long after.
    return {start, [mapping, bytes](std::byte* block) mutable {
              advise_whole_pages(block, bytes, discard_pages);
              mapping.reset();  // a weak pointer would keep this function, and so the mapping
            }};
  }

 private:
  static constexpr int64_t mapping_bytes = 128 << 20;

  std::mutex mutex_;
  std::weak_ptr<std::byte> mapping_;
  int64_t size_ = 0;
  int64_t used_ = 0;
};

// Of mapped weights. The system counts their pages as free, since it could read them again.
std::atomic<int64_t> borrowed_bytes = 0;

class HostDevice final : public Device {
 public:
  DeviceKind kind() const override { return DeviceKind::cpu; }
  std::string_view name() const override { return "cpu"; }
  std::string description() const override { return processor_name(); }

  int64_t free_bytes() const override {
    // Weights that cannot all stay in memory must still leave some for a cache.
    const int64_t available = available_memory();
    return std::max(available - borrowed_bytes, available / 4);
  }

  Buffer allocate(int64_t bytes, Lifetime lifetime) override {
    if (lifetime == Lifetime::sparse) return map_memory(std::max(bytes, alignment), MAP_NORESERVE);
    if (!recycle) return {new_block(bytes), delete_block};
    return lifetime == Lifetime::model ? arena_.allocate(bytes) : pool_.allocate(bytes);
  }

  void copy_in(std::byte* target, const void* source, int64_t bytes) override {
    std::copy_n(static_cast<const std::byte*>(source), bytes, target);
  }

  void copy_within(std::byte* target, const std::byte* source, int64_t bytes) override {
    std::copy_n(source, bytes, target);
  }

  void copy_out(void* target, const std::byte* source, int64_t bytes) override {
    std::copy_n(source, bytes, static_cast<std::byte*>(target));
  }

 private:
  BlockPool pool_;
  Arena arena_;
};

}  // namespace

Device& host() {
  static auto* device = new HostDevice;  // outlives every tensor, static ones too
  return *device;
}

Buffer borrow_mapping(std::shared_ptr<const MappedFile> file, int64_t bytes, bool locked) {
  const std::span<const std::byte> part = file->bytes().last(bytes);
  if (locked) lock_in_memory(part);
  const int64_t unseen = locked ? 0 : bytes;
  borrowed_bytes += unseen;
  return {const_cast<std::byte*>(part.data()),
          [file = std::move(file), unseen](std::byte*) { borrowed_bytes -= unseen; }};
}

}  // namespace sprat
