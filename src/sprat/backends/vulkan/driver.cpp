// Any card that has a Vulkan driver, and Apple's through MoltenVK.
#include "sprat/backends/gpu/driver.h"

#include <cstdlib>

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/backends/vulkan/runtime/heap.h"
#include "sprat/backends/vulkan/runtime/stream.h"
#include "sprat/base/error.h"

namespace sprat::gpu {
namespace {

// A driver that still works while the process ends may find its own memory gone.
void finish_at_exit(Stream& stream) {
  static std::mutex mutex;
  static auto* streams = new std::vector<Stream*>;
  const std::lock_guard lock(mutex);
  streams->push_back(&stream);
  std::atexit([] {
    streams->back()->retire([] {});
    streams->pop_back();
  });
}

class RecordedCommands final : public Plan {
 public:
  RecordedCommands(Workshop& workshop, Stream& stream, FunctionRef<void(void*)> work)
      : commands_(workshop), stream_(stream) {
    commands_.begin(VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
    work(static_cast<Dispatcher*>(&commands_));
    commands_.end();
  }
  ~RecordedCommands() override {
    stream_.retire([] {});
  }

  void replay() override { stream_.run(commands_); }

 private:
  Commands commands_;
  Stream& stream_;
};

// Vulkan does not say. This only decides into how many parts some work is split.
int guessed_multiprocessors(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_CPU) return 8;
  return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 64 : 32;
}

class VulkanDriver final : public Driver {
 public:
  VulkanDriver(Adapter adapter, int index)
      : adapter_(std::move(adapter)),
        card_{.index = index,
              .multiprocessors = guessed_multiprocessors(adapter_.properties.deviceType),
              .shared_bytes = least_shared_bytes,
              .prefers_tiles = true,
              .has_f64 = false,
              .is_software = adapter_.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU} {}

  const Card& card() const override { return card_; }
  std::string description() const override {
    return formatted("{}, subgroups of {}{}{}", adapter_.properties.deviceName,
                     adapter_.subgroup_size, adapter_.has_dots ? ", int8 dots" : "",
                     adapter_.has_halves ? ", f16" : "");
  }
  int64_t free_bytes() override { return open().heap.free_bytes(); }

  std::byte* allocate(int64_t bytes) override { return open().heap.allocate(bytes); }
  void release(std::byte* block) override {
    opened_->stream.retire([&] { opened_->heap.release(block); });
  }

  void copy_in(std::byte* target, const void* source, int64_t bytes) override {
    open().stream.copy_in(place_of(target), static_cast<const std::byte*>(source), bytes);
  }
  void copy_within(std::byte* target, const std::byte* source, int64_t bytes) override {
    open().stream.copy_within(place_of(target), place_of(source), bytes);
  }
  void copy_out(void* target, const std::byte* source, int64_t bytes) override {
    open().stream.copy_out(static_cast<std::byte*>(target), place_of(source), bytes);
    open().workshop.pipelines.save();
  }
  void synchronize() override {
    open().stream.finish();
    open().workshop.pipelines.save();
  }

  void* stream() override { return static_cast<Dispatcher*>(&open().stream); }
  /// For the host. Shaders are told its other address with every launch.
  Finding* finding() override {
    return reinterpret_cast<Finding*>(open().workshop.finding->mapped());
  }

  std::unique_ptr<Plan> record(FunctionRef<void(void*)> work) override {
    return std::make_unique<RecordedCommands>(open().workshop, open().stream, work);
  }

 private:
  struct Opened {
    explicit Opened(const Adapter& adapter) : workshop(adapter) { finish_at_exit(stream); }

    Workshop workshop;
    Heap heap{workshop.context};
    Stream stream{workshop};
  };

  Opened& open() {
    expect_no_fork();
    const std::lock_guard lock(mutex_);
    if (!opened_) opened_ = std::make_unique<Opened>(adapter_);
    return *opened_;
  }

  Place place_of(const std::byte* pointer) { return open().heap.place_of(pointer); }

  Adapter adapter_;
  Card card_;
  std::mutex mutex_;
  std::unique_ptr<Opened> opened_;
};

}  // namespace

const DeviceKind device_kind = DeviceKind::vulkan;

Drivers find_drivers() {
  Adapters adapters = find_adapters();
  Drivers drivers = {.problem = adapters.problem};
  for (int index = 0; Adapter & adapter : adapters.usable) {
    drivers.cards.push_back(std::make_unique<VulkanDriver>(std::move(adapter), index++));
  }
  return drivers;
}

Algorithms all_algorithms() {
  Algorithms all;
  add_shared_algorithms(all);
  return all;
}

}  // namespace sprat::gpu
