// Intel's cards, through SYCL: device allocations, and one queue that keeps its order.
#include <algorithm>
#include <map>
#include <mutex>
#include <optional>

#include "sprat/backends/gpu/driver.h"
#include "sprat/backends/gpu/drivers/sycl_stream.h"
#include "sprat/backends/gpu/prelude/basics.h"
#include "sprat/base/error.h"

namespace sprat::gpu {
namespace {

template <class Work>
auto checked(std::string_view action, Work work) {
  try {
    return work();
  } catch (const sycl::exception& error) {
    fail(Fault::resource, "{} cannot {}: {}", name_of(device_kind), action, error.what());
  }
}

// SYCL has no graphs but as an extension, so a plan is a list of launches.
class SyclStream final : public Plan {
 public:
  SyclStream(sycl::queue& queue, bool records) : queue_(queue), records_(records) {}

  void submit(SyclLaunch launch) {
    if (records_) return kept_.push_back(std::move(launch));
    start(launch);
  }

  void replay() override {
    for (const SyclLaunch& launch : kept_) start(launch);
  }

 private:
  void start(const SyclLaunch& launch) {
    checked("launch a kernel", [&] { queue_.submit(std::cref(launch)); });
  }

  sycl::queue& queue_;
  bool records_;
  std::vector<SyclLaunch> kept_;
};

class SyclDriver final : public Driver {
 public:
  SyclDriver(sycl::device device, int index) : device_(std::move(device)) {
    namespace info = sycl::info::device;
    card_ = {.index = index,
             .multiprocessors = static_cast<int>(device_.get_info<info::max_compute_units>()),
             .shared_bytes = static_cast<int>(device_.get_info<info::local_mem_size>()),
             .has_f64 = device_.has(sycl::aspect::fp64)};
    // A card counts its vector engines, of which eight or more share a block's memory.
    if (device_.is_gpu()) card_.multiprocessors = std::max(1, card_.multiprocessors / 8);
  }

  const Card& card() const override { return card_; }
  std::string description() const override { return device_.get_info<sycl::info::device::name>(); }

  int64_t free_bytes() override {
    if (device_.has(sycl::aspect::ext_intel_free_memory)) {
      return checked("measure its memory", [&] {
        return device_.get_info<sycl::ext::intel::info::device::free_memory>();
      });
    }
    int64_t free = device_.get_info<sycl::info::device::global_mem_size>();
    const std::lock_guard lock(mutex_);
    for (const auto& [block, bytes] : sizes_) free -= bytes;
    return free;
  }

  std::byte* allocate(int64_t bytes) override {
    std::byte* block = checked(
        "allocate", [&] { return sycl::aligned_alloc_device<std::byte>(256, bytes, queue()); });
    const std::lock_guard lock(mutex_);
    if (block != nullptr) sizes_[block] = bytes;
    return block;
  }

  void release(std::byte* block) override {
    try {
      const std::lock_guard lock(mutex_);
      sizes_.erase(block);
      queue().wait();
      sycl::free(block, queue());
    } catch (const sycl::exception&) {  // NOLINT(bugprone-empty-catch): the next call reports it
    }
  }

  void copy_in(std::byte* target, const void* source, int64_t bytes) override {
    copy_and_wait(target, source, bytes);
  }

  void copy_within(std::byte* target, const std::byte* source, int64_t bytes) override {
    checked("copy", [&] { queue().memcpy(target, source, bytes); });
  }

  void copy_out(void* target, const std::byte* source, int64_t bytes) override {
    copy_and_wait(target, source, bytes);
  }

  void synchronize() override {
    checked("finish its work", [&] { queue().wait_and_throw(); });
  }

  void* stream() override { return &context().stream; }
  Finding* finding() override { return context().finding; }

  std::unique_ptr<Plan> record(FunctionRef<void(void*)> work) override {
    auto plan = std::make_unique<SyclStream>(queue(), true);
    work(plan.get());
    return plan;
  }

 private:
  struct Context {
    explicit Context(const sycl::device& device)
        : queue(device, throw_first, sycl::property::queue::in_order()),
          finding(sycl::malloc_host<Finding>(1, queue)) {
      if (finding == nullptr) fail(Fault::resource, "{} cannot pin memory", name_of(device_kind));
      *finding = Finding::none;
    }

    static void throw_first(const sycl::exception_list& errors) {
      if (errors.size() > 0) std::rethrow_exception(*errors.begin());
    }

    sycl::queue queue;
    Finding* finding;
    SyclStream stream{queue, false};
  };

  Context& context() {
    std::call_once(opened_, [&] { checked("make a queue", [&] { context_.emplace(device_); }); });
    return *context_;
  }

  sycl::queue& queue() { return context().queue; }

  void copy_and_wait(void* target, const void* source, int64_t bytes) {
    checked("copy", [&] { queue().memcpy(target, source, bytes).wait_and_throw(); });
  }

  sycl::device device_;
  Card card_;
  std::once_flag opened_;
  std::optional<Context> context_;
  std::mutex mutex_;
  std::map<std::byte*, int64_t> sizes_;
};

bool runs_kernels(const sycl::device& device) {
  const std::vector<size_t> sizes = device.get_info<sycl::info::device::sub_group_sizes>();
  return std::ranges::count(sizes, warp_lanes) > 0 && device.has(sycl::aspect::fp16) &&
         device.has(sycl::aspect::usm_device_allocations) &&
         device.has(sycl::aspect::usm_host_allocations);
}

// One card may be listed once for each driver, so only one platform is used: Level Zero's, if any.
std::vector<sycl::device> usable_devices(sycl::info::device_type type) {
  std::vector<sycl::device> chosen;
  for (const sycl::platform& platform : sycl::platform::get_platforms()) {
    std::vector<sycl::device> devices = platform.get_devices(type);
    std::erase_if(devices, std::not_fn(runs_kernels));
    const bool preferred = platform.get_backend() == sycl::backend::ext_oneapi_level_zero;
    if (chosen.empty() || (preferred && !devices.empty())) chosen = devices;
  }
  return chosen;
}

}  // namespace

const DeviceKind device_kind = DeviceKind::sycl;

// A CPU is far slower through SYCL than through our own kernels, so it serves only for tests.
Drivers find_drivers() {
  using Type = sycl::info::device_type;
  const bool on_cpu = environment("SPRAT_SYCL_CPU") == "1";
  Drivers drivers;
  try {
    for (int index = 0; sycl::device & device : usable_devices(on_cpu ? Type::cpu : Type::gpu)) {
      drivers.cards.push_back(std::make_unique<SyclDriver>(std::move(device), index++));
    }
  } catch (const sycl::exception& error) {
    return {.problem = formatted("the driver fails: {}", error.what())};
  }
  if (drivers.cards.empty()) {
    drivers.problem = formatted("no driver offers a {} with f16 and sub-groups of {}",
                                on_cpu ? "CPU" : "card", warp_lanes);
  }
  return drivers;
}

void submit_to(void* stream, SyclLaunch launch) {
  static_cast<SyclStream*>(stream)->submit(std::move(launch));
}

}  // namespace sprat::gpu
