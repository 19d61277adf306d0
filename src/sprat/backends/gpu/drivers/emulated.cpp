// A card for tests, whose memory can be reached only while a kernel or a copy runs.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "sprat/backends/gpu/driver.h"
#include "sprat/backends/gpu/drivers/emulator.h"
#include "sprat/base/error.h"
#include "sprat/base/sizes.h"
#include "sprat/base/system.h"

// Clang has this header only if its sanitizers are installed.
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#endif

namespace sprat::gpu {
namespace {

// An address is never used twice, so a stale one finds no later block.
class GuardedMemory {
 public:
  /// Opens the memory, and keeps other threads out, while it lives.
  class Access {
   public:
    explicit Access(GuardedMemory& memory) : memory_(memory), lock_(memory.mutex_) {
      memory_.protect(PROT_READ | PROT_WRITE);
    }
    ~Access() { memory_.protect(PROT_NONE); }

   private:
    GuardedMemory& memory_;
    std::lock_guard<std::recursive_mutex> lock_;
  };

  GuardedMemory() {
    void* start =
        mmap(nullptr, span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) fail_system("reserve", "the emulator's memory");
    start_ = static_cast<std::byte*>(start);
    const auto bytes = environment("SPRAT_EMULATED_BYTES");
    free_ = bytes ? std::atoll(bytes->c_str()) : int64_t{2} << 30;
  }

  int64_t free_bytes() {
    const std::lock_guard lock(mutex_);
    return free_;
  }

  std::byte* allocate(int64_t bytes) {
    const std::lock_guard lock(mutex_);
    if (bytes > free_ || used_ + extent_of(bytes) > span) return nullptr;
    std::byte* block = start_ + used_;
    used_ += extent_of(bytes);
    free_ -= sizes_[block] = bytes;
    const Access access(*this);
    std::memset(block, 0xFF, std::min(bytes, most_poisoned));
    ASAN_POISON_MEMORY_REGION(block + bytes, extent_of(bytes) - bytes);
    return block;
  }

  void release(std::byte* block) {
    const std::lock_guard lock(mutex_);
    const int64_t bytes = sizes_.extract(block).mapped();
    free_ += bytes;
    discard_pages(std::span(block, extent_of(bytes)));
    ASAN_POISON_MEMORY_REGION(block, bytes);
  }

 private:
  static constexpr int64_t span = int64_t{1} << 36;
  static constexpr int64_t most_poisoned = 1 << 20;

  static int64_t extent_of(int64_t bytes) { return round_up(bytes + 256, sysconf(_SC_PAGESIZE)); }

  void protect(int rights) const { mprotect(start_, used_, rights); }

  std::recursive_mutex mutex_;
  std::byte* start_;
  int64_t used_ = 0;
  int64_t free_;
  std::map<std::byte*, int64_t> sizes_;
};

class Stream final : public Plan {
 public:
  Stream(GuardedMemory& memory, bool records) : memory_(memory), records_(records) {}

  void submit(const emulator::Launch& launch) {
    if (records_) {
      auto& [kept, call] = kept_.emplace_back(launch, launch.call_bytes);
      kept.call = std::memcpy(call.data(), launch.call, launch.call_bytes);
    } else {
      const GuardedMemory::Access access(memory_);
      emulator::run(launch);
    }
  }

  void replay() override {
    const GuardedMemory::Access access(memory_);
    for (const auto& [launch, call] : kept_) emulator::run(launch);
  }

 private:
  GuardedMemory& memory_;
  bool records_;
  std::vector<std::pair<emulator::Launch, std::vector<std::byte>>> kept_;
};

class EmulatedDriver final : public Driver {
 public:
  // It resembles NVIDIA's best card, or with wider waves one of AMD's.
  static constexpr bool is_narrow = emulator::wave_lanes == warp_lanes;
  static constexpr Card traits = {.multiprocessors = 2,
                                  .shared_bytes = (is_narrow ? 227 : 64) << 10,
                                  .has_matrix_units = is_narrow};

  explicit EmulatedDriver(int index) {
    card_.index = index;
    // How work is split follows this, so tests also take that of a large card.
    const auto count = environment("SPRAT_EMULATED_MULTIPROCESSORS");
    if (count) card_.multiprocessors = std::max(1, std::atoi(count->c_str()));
  }

  const Card& card() const override { return card_; }
  std::string description() const override {
    return formatted("emulator, {} lanes", emulator::wave_lanes);
  }
  int64_t free_bytes() override { return memory_.free_bytes(); }
  std::byte* allocate(int64_t bytes) override { return memory_.allocate(bytes); }
  void release(std::byte* block) override { memory_.release(block); }

  void copy_in(std::byte* target, const void* source, int64_t bytes) override {
    copy(target, source, bytes);
  }
  void copy_within(std::byte* target, const std::byte* source, int64_t bytes) override {
    copy(target, source, bytes);
  }
  void copy_out(void* target, const std::byte* source, int64_t bytes) override {
    copy(target, source, bytes);
  }
  void synchronize() override {}

  void* stream() override { return &stream_; }
  Finding* finding() override { return &finding_; }

  std::unique_ptr<Plan> record(FunctionRef<void(void*)> work) override {
    auto plan = std::make_unique<Stream>(memory_, true);
    work(plan.get());
    return plan;
  }

 private:
  void copy(void* target, const void* source, int64_t bytes) {
    const GuardedMemory::Access access(memory_);
    std::memcpy(target, source, bytes);
  }

  Card card_ = traits;
  GuardedMemory memory_;
  Stream stream_{memory_, false};
  Finding finding_ = Finding::none;
};

}  // namespace

const DeviceKind device_kind = DeviceKind::emulated;

Drivers find_drivers() {
  Drivers drivers;
  const auto asked = environment("SPRAT_EMULATED_CARDS");
  const int count = asked ? std::max(1, std::atoi(asked->c_str())) : 1;
  for (int i = 0; i < count; ++i) drivers.cards.push_back(std::make_unique<EmulatedDriver>(i));
  return drivers;
}

void emulator::submit(void* stream, const Launch& launch) {
  if (launch.shared_bytes > EmulatedDriver::traits.shared_bytes)
    fail_launch("too much shared memory");
  static_cast<Stream*>(stream)->submit(launch);
}

}  // namespace sprat::gpu
