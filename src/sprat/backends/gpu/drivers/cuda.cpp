// NVIDIA's cards through the CUDA runtime, and AMD's through HIP, which mirrors it.
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <mutex>

#include "sprat/backends/gpu/driver.h"
#include "sprat/backends/gpu/drivers/cuda_names.h"
#include "sprat/backends/gpu/drivers/probe.h"
#include "sprat/base/error.h"
#include "sprat/base/sizes.h"

namespace sprat::gpu {
namespace {

#ifdef __HIP_PLATFORM_AMD__
constexpr bool is_nvidia = false;

size_t most_shared_bytes(const cudaDeviceProp& properties) { return properties.sharedMemPerBlock; }

std::string driver_problem(cudaError_t /*status*/) {
  if (access("/dev/kfd", R_OK | W_OK) == 0) return {};
  return errno == EACCES ? "the driver's /dev/kfd is closed to this user; join the group 'render'"
                         : "AMD's driver is not installed";
}
#else
constexpr bool is_nvidia = true;

size_t most_shared_bytes(const cudaDeviceProp& properties) {
  return properties.sharedMemPerBlockOptin;
}

std::string driver_problem(cudaError_t status) {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    return "NVIDIA's driver is not installed";
  }
  if (status == cudaErrorInsufficientDriver) {
    return formatted("the driver serves CUDA {}.{}, and this build needs {}; update the driver",
                     driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
  }
  return {};
}
#endif

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  fail(Fault::resource, "{} cannot {}: {}", name_of(device_kind), action,
       cudaGetErrorString(status));
}

cudaEvent_t new_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "make an event");
  return event;
}

// Pinned memory in two halves, so that the host fills one while the card drains the other.
class Staging {
 public:
  explicit Staging(cudaStream_t stream) : stream_(stream) {
    check(cudaHostAlloc(reinterpret_cast<void**>(&memory_), 2 * half_bytes, cudaHostAllocDefault),
          "pin memory");
  }

  void copy_in(std::byte* target, const std::byte* source, int64_t bytes) {
    for_each_piece(bytes, [&](int64_t at, std::byte* pinned, int64_t count) {
      std::memcpy(pinned, source + at, count);
      check(cudaMemcpyAsync(target + at, pinned, count, cudaMemcpyHostToDevice, stream_),
            "copy in");
    });
  }

  void copy_out(std::byte* target, const std::byte* source, int64_t bytes) {
    for_each_piece(bytes, [&](int64_t at, std::byte* pinned, int64_t count) {
      check(cudaMemcpyAsync(pinned, source + at, count, cudaMemcpyDeviceToHost, stream_),
            "copy out");
      check(cudaStreamSynchronize(stream_), "finish its work");
      std::memcpy(target + at, pinned, count);
    });
  }

 private:
  static constexpr int64_t half_bytes = 8 << 20;

  template <class Copy>
  void for_each_piece(int64_t bytes, Copy copy) {
    const std::lock_guard lock(mutex_);
    for (int64_t at = 0; at < bytes; at += half_bytes) {
      const int64_t count = std::min(half_bytes, bytes - at);
      if (used_ + count > half_bytes) {
        check(cudaEventRecord(drained_[half_], stream_), "mark a copy");
        half_ = 1 - half_;
        check(cudaEventSynchronize(drained_[half_]), "finish a copy");
        used_ = 0;
      }
      copy(at, memory_ + half_ * half_bytes + used_, count);
      used_ += round_up(count, 64);
    }
  }

  std::mutex mutex_;
  cudaStream_t stream_;
  std::byte* memory_ = nullptr;
  cudaEvent_t drained_[2] = {new_event(), new_event()};
  int half_ = 0;
  int64_t used_ = 0;
};

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream");
  return stream;
}

class GraphPlan final : public Plan {
 public:
  GraphPlan(Driver& driver, cudaGraph_t graph) : driver_(driver) {
    check(cudaGraphInstantiate(&graph_, graph, 0), "prepare a graph");
  }
  ~GraphPlan() override { static_cast<void>(cudaGraphExecDestroy(graph_)); }

  void replay() override {
    check(cudaGraphLaunch(graph_, static_cast<cudaStream_t>(driver_.stream())), "replay a graph");
  }

 private:
  Driver& driver_;
  cudaGraphExec_t graph_ = nullptr;
};

class CudaDriver final : public Driver {
 public:
  explicit CudaDriver(int index) {
    cudaDeviceProp properties = {};
    check(cudaGetDeviceProperties(&properties, index), "describe a card");
    description_ = properties.name;
    card_ = {.index = index,
             .multiprocessors = properties.multiProcessorCount,
             .shared_bytes = static_cast<int>(most_shared_bytes(properties)),
             .has_matrix_units = is_nvidia};
  }

  const Card& card() const override { return card_; }
  std::string description() const override { return description_; }

  int64_t free_bytes() override {
    context();
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measure its memory");
    return static_cast<int64_t>(free);
  }

  std::byte* allocate(int64_t bytes) override {
    context();
    void* block = nullptr;
    const cudaError_t status = cudaMalloc(&block, bytes);
    if (status == cudaErrorMemoryAllocation) return nullptr;
    check(status, "allocate");
    return static_cast<std::byte*>(block);
  }

  // This fails only as the process ends, or after a failure that the next call will report.
  void release(std::byte* block) override { static_cast<void>(cudaFree(block)); }

  void copy_in(std::byte* target, const void* source, int64_t bytes) override {
    context().staging.copy_in(target, static_cast<const std::byte*>(source), bytes);
  }

  void copy_within(std::byte* target, const std::byte* source, int64_t bytes) override {
    check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToDevice, context().stream),
          "copy");
  }

  void copy_out(void* target, const std::byte* source, int64_t bytes) override {
    context().staging.copy_out(static_cast<std::byte*>(target), source, bytes);
  }

  void synchronize() override { check(cudaStreamSynchronize(context().stream), "finish its work"); }

  void follow_stream(void* other) override {
    order(static_cast<cudaStream_t>(other), context().stream);
  }
  void precede_stream(void* other) override {
    order(context().stream, static_cast<cudaStream_t>(other));
  }

  void* stream() override { return context().stream; }
  Finding* finding() override { return context().finding; }

  std::unique_ptr<Plan> record(FunctionRef<void(void*)> work) override {
    context();
    const std::shared_ptr<void> owner(new_stream(), [](void* stream) {
      static_cast<void>(cudaStreamDestroy(static_cast<cudaStream_t>(stream)));
    });
    auto* const stream = static_cast<cudaStream_t>(owner.get());
    // Relaxed, so that the work may allocate.
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "record");
    std::exception_ptr failure;
    try {
      work(stream);
    } catch (...) {
      failure = std::current_exception();
    }
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream, &graph);
    const std::unique_ptr<std::remove_pointer_t<cudaGraph_t>, decltype(&cudaGraphDestroy)> recorded(
        graph, cudaGraphDestroy);
    if (failure) std::rethrow_exception(failure);
    check(status, "record");
    return std::make_unique<GraphPlan>(*this, graph);
  }

 private:
  struct Context {
    cudaStream_t stream = new_stream();
    Staging staging{stream};
    Finding* finding = nullptr;
    cudaEvent_t handover = new_event();
  };

  // A wait is for the event as it was last recorded, so one serves every call. A null stream is the
  // legacy default one, with which ours does not otherwise synchronise.
  void order(cudaStream_t earlier, cudaStream_t later) {
    const std::lock_guard lock(handover_mutex_);
    check(cudaEventRecord(context_->handover, earlier), "mark a stream");
    check(cudaStreamWaitEvent(later, context_->handover, 0), "order two streams");
  }

  // Made at its first use, since it takes a second and some hundred megabytes of the card.
  Context& context() {
    check(cudaSetDevice(card_.index), "select a card");
    std::call_once(opened_, [&] {
      const int architecture = kernel_architecture();
      if (architecture == 0) {
        fail(Fault::unsupported,
             "this build has no kernels for the {}; build sprat again on this machine",
             description_);
      }
      int driver = 0;
      check(cudaDriverGetVersion(&driver), "name its driver");
      // Graphs can hold overlapped launches from CUDA 12.3 on.
      card_.overlaps_kernels = is_nvidia && architecture >= 90 && driver >= 12030;
      context_ = std::make_unique<Context>();
      check(cudaHostAlloc(reinterpret_cast<void**>(&context_->finding), sizeof(Finding),
                          cudaHostAllocMapped),
            "pin memory");
      *context_->finding = Finding::none;
    });
    return *context_;
  }

  Card card_;
  std::string description_;
  std::once_flag opened_;
  std::mutex handover_mutex_;
  std::unique_ptr<Context> context_;
};

std::string problem_of(cudaError_t status) {
  if (std::string problem = driver_problem(status); !problem.empty()) return problem;
  return status == cudaErrorNoDevice || status == cudaSuccess
             ? "the driver finds no card"
             : formatted("the driver fails: {}", cudaGetErrorString(status));
}

}  // namespace

const DeviceKind device_kind = is_nvidia ? DeviceKind::cuda : DeviceKind::rocm;

Drivers find_drivers() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) return {.problem = problem_of(status)};
  Drivers drivers;
  for (int i = 0; i < count; ++i) drivers.cards.push_back(std::make_unique<CudaDriver>(i));
  return drivers;
}

}  // namespace sprat::gpu
