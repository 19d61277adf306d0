#include "sprat/backends/gpu/gpu_device.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "sprat/base/error.h"

namespace sprat::gpu {
namespace {

struct Recording {
  const GpuDevice* device;
  void* stream;
  MemoryPool* pool;
  int64_t launches = 0;
};

thread_local Recording* recording = nullptr;

// A recycled or rounded-up block would hide overruns from a sanitizer.
bool recycles() {
  static const bool wanted = environment("SPRAT_GPU_UNPOOLED") != "1";
  return wanted;
}

// Xcode 16 has no std::atomic_ref.
void count(int64_t& counter, int64_t more = 1) {
  __atomic_fetch_add(&counter, more, __ATOMIC_SEQ_CST);
}

}  // namespace

class GpuDevice::CountedPlan final : public Plan {
 public:
  CountedPlan(std::shared_ptr<MemoryPool> memory, std::unique_ptr<Plan> plan, int64_t& replays)
      : memory_(std::move(memory)), plan_(std::move(plan)), replays_(replays) {}

  void replay() override {
    count(replays_);
    plan_->replay();
  }

 private:
  std::shared_ptr<MemoryPool> memory_;
  std::unique_ptr<Plan> plan_;
  int64_t& replays_;
};

GpuDevice::GpuDevice(std::unique_ptr<Driver> driver)
    : driver_(std::move(driver)),
      name_(formatted("{}:{}", name_of(device_kind), driver_->card().index)),
      pool_(new_pool()) {}

std::shared_ptr<MemoryPool> GpuDevice::new_pool() {
  return std::make_shared<MemoryPool>([this](int64_t bytes) { return new_block(bytes); });
}

Buffer GpuDevice::new_block(int64_t bytes) {
  count(counters_.allocations);
  bytes = std::max<int64_t>(bytes, 1);
  std::byte* block = driver_->allocate(bytes);
  if (block == nullptr) {
    pool_->release_idle();
    block = driver_->allocate(bytes);
  }
  if (block == nullptr) {
    fail(Fault::resource,
         "{} has {} free, and {} more is needed; use a smaller --context, --batch or --gpu-layers",
         name_, human_bytes(driver_->free_bytes()), human_bytes(bytes));
  }
  return {block, [this](std::byte* start) { driver_->release(start); }};
}

Buffer GpuDevice::allocate(int64_t bytes, Lifetime lifetime) {
  if (recording != nullptr && recording->device == this) return recording->pool->allocate(bytes);
  return lifetime == Lifetime::step && recycles() ? pool_->allocate(bytes) : new_block(bytes);
}

void GpuDevice::expect_not_recording() const {
  if (recording == nullptr) return;
  fail(Fault::argument, "only calls on {} can be recorded, and no copy or wait",
       recording->device->name());
}

void GpuDevice::copy_in(std::byte* target, const void* source, int64_t bytes) {
  expect_not_recording();
  if (bytes == 0) return;
  count(counters_.copies_in);
  driver_->copy_in(target, source, bytes);
}

void GpuDevice::copy_within(std::byte* target, const std::byte* source, int64_t bytes) {
  expect_not_recording();
  if (bytes > 0) driver_->copy_within(target, source, bytes);
}

void GpuDevice::copy_out(void* target, const std::byte* source, int64_t bytes) {
  if (bytes == 0) return synchronize();
  expect_not_recording();
  count(counters_.copies_out);
  count(counters_.bytes_out, bytes);
  driver_->copy_out(target, source, bytes);
  throw_finding();
}

void GpuDevice::synchronize() {
  expect_not_recording();
  driver_->synchronize();
  throw_finding();
}

void GpuDevice::follow_stream(void* stream) {
  expect_not_recording();
  driver_->follow_stream(stream);
}

void GpuDevice::precede_stream(void* stream) {
  expect_not_recording();
  driver_->precede_stream(stream);
}

void GpuDevice::throw_finding() {
  constexpr std::string_view names[] = {"a row",      "a slot",    "a sequence", "a position",
                                        "a page",     "an expert", "a start",    "a length",
                                        "a key head", "a column",  "a target"};
  const Finding finding = std::exchange(*driver_->finding(), Finding::none);
  if (finding == Finding::none) return;
  fail(Fault::argument, "a call on {} was given {} that is out of range", name_,
       names[static_cast<int>(finding) - 1]);
}

Counters GpuDevice::counters() const {
  const auto now = [](int64_t& counter) { return __atomic_load_n(&counter, __ATOMIC_SEQ_CST); };
  return {now(counters_.launches),   now(counters_.replays),   now(counters_.copies_in),
          now(counters_.copies_out), now(counters_.bytes_out), now(counters_.allocations)};
}

std::unique_ptr<Plan> GpuDevice::record(FunctionRef<void()> work) {
  expect_not_recording();
  std::shared_ptr<MemoryPool> memory = new_pool();
  std::unique_ptr<Plan> plan = driver_->record([&](void* stream) {
    struct Scope : Recording {
      ~Scope() { recording = nullptr; }
    } scope = {{this, stream, memory.get()}};
    recording = &scope;
    work();
  });
  return std::make_unique<CountedPlan>(std::move(memory), std::move(plan), counters_.replays);
}

Queue GpuDevice::queue() {
  if (recording != nullptr && recording->device == this) {
    return {recording->stream, &card(), driver_->finding(), &recording->launches};
  }
  expect_not_recording();
  return {driver_->stream(), &card(), driver_->finding(), &counters_.launches};
}

void fail_launch(const char* reason) {
  fail(Fault::resource, "a kernel could not be launched on {}: {}", name_of(device_kind), reason);
}

}  // namespace sprat::gpu
