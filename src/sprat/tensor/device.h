#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace sprat {

class MappedFile;

enum class DeviceKind { cpu };

constexpr std::string_view name_of(DeviceKind) { return "cpu"; }

/// How long memory is expected to live, which decides where it comes from.
enum class Lifetime {
  step,    ///< activations and scratch, recycled through a pool
  model,   ///< weights, laid side by side on huge pages
  sparse,  ///< a cache: addresses now, memory only where it is written
};

/// Memory on a device, aligned to 64 bytes and not cleared.
using Buffer = std::shared_ptr<std::byte>;

/// A place where tensors live. What runs there is the registry's business.
class Device {
 public:
  virtual ~Device() = default;

  virtual DeviceKind kind() const = 0;
  virtual std::string_view name() const = 0;
  virtual int64_t free_bytes() const = 0;
  virtual Buffer allocate(int64_t bytes, Lifetime lifetime) = 0;
  virtual void copy_in(std::byte* target, const void* host_source, int64_t bytes) = 0;
  virtual void copy_within(std::byte* target, const std::byte* source, int64_t bytes) = 0;
  virtual void copy_out(void* host_target, const std::byte* source, int64_t bytes) = 0;
};

/// The CPU and its memory.
Device& host();

/// The last `bytes` of a file, as memory of the host that must not be written. While it lives, the
/// host's free_bytes() leaves room for it to stay in memory.
Buffer borrow_mapping(std::shared_ptr<const MappedFile> file, int64_t bytes, bool locked);

}  // namespace sprat
