#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "sprat/base/function_ref.h"

namespace sprat {

class MappedFile;

enum class DeviceKind { cpu, cuda, rocm, sycl, vulkan, emulated };

constexpr std::string_view name_of(DeviceKind kind) {
  constexpr std::string_view names[] = {"cpu", "cuda", "rocm", "sycl", "vulkan", "emulated"};
  return names[static_cast<int>(kind)];
}

/// How long memory is expected to live, which decides where it comes from.
enum class Lifetime {
  step,    ///< activations and scratch, recycled through a pool
  model,   ///< weights, laid side by side on huge pages
  sparse,  ///< a cache: on the host, memory is taken only where it is written
};

/// Memory on a device, aligned to 64 bytes and not cleared.
using Buffer = std::shared_ptr<std::byte>;

/// What a GPU has been asked to do so far.
struct Counters {
  int64_t launches = 0;  ///< of kernels, outside replays
  int64_t replays = 0;
  int64_t copies_in = 0;
  int64_t copies_out = 0;
  int64_t bytes_out = 0;
  int64_t allocations = 0;  ///< that the pool passed on to the driver
};

/// Recorded calls. It owns the memory that they allocated; what they were given must outlive it.
class Plan {
 public:
  virtual ~Plan() = default;

  /// Makes the calls, on whatever their inputs hold now.
  virtual void replay() = 0;
};

/// A place where tensors live. What runs there is the registry's business.
///
/// A GPU does its work in the order of asking, but later. Only copy_out() and synchronize() wait
/// for it, so they also throw what a kernel found wrong, such as an index that is out of range.
class Device {
 public:
  virtual ~Device() = default;

  virtual DeviceKind kind() const = 0;
  /// As --device takes it, such as "cuda:0".
  virtual std::string_view name() const = 0;
  /// The maker's name for it.
  virtual std::string description() const = 0;
  /// A GPU that a CPU only imitates, slowly. It is used only where it is named.
  virtual bool is_software() const { return false; }
  virtual int64_t free_bytes() const = 0;
  virtual Buffer allocate(int64_t bytes, Lifetime lifetime) = 0;
  virtual void copy_in(std::byte* target, const void* host_source, int64_t bytes) = 0;
  virtual void copy_within(std::byte* target, const std::byte* source, int64_t bytes) = 0;
  virtual void copy_out(void* host_target, const std::byte* source, int64_t bytes) = 0;
  virtual void synchronize() {}
  virtual Counters counters() const { return {}; }

  /// These two order a GPU's work against another library's stream on the same card, and do not
  /// wait. What the device is asked next follows what the stream has been asked, or the reverse.
  virtual void follow_stream(void* /*stream*/) {}
  virtual void precede_stream(void* /*stream*/) {}

  /// Notes the calls that `work` makes on this thread, and runs none. Copies to and from the host
  /// throw meanwhile. The CPU gains nothing by a plan, so it returns null and ignores `work`.
  virtual std::unique_ptr<Plan> record(FunctionRef<void()> /*work*/) { return nullptr; }

  bool is_host() const { return kind() == DeviceKind::cpu; }
};

/// The CPU and its memory.
Device& host();

/// The last `bytes` of a file, as memory of the host that must not be written. While it lives, the
/// host's free_bytes() leaves room for it to stay in memory.
Buffer borrow_mapping(std::shared_ptr<const MappedFile> file, int64_t bytes, bool locked);

}  // namespace sprat
