// What differs between makers on the host's side. A back end links one file of drivers/.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sprat/backends/gpu/queue.h"
#include "sprat/tensor/device.h"

namespace sprat::gpu {

/// One card, with one stream of work. Every function throws if the card reports a failure.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual const Card& card() const = 0;
  virtual std::string description() const = 0;
  virtual int64_t free_bytes() = 0;

  /// Null if there is no room.
  virtual std::byte* allocate(int64_t bytes) = 0;
  /// Waits for work that may still use the block. Never throws.
  virtual void release(std::byte* block) = 0;

  /// The source may be reused at once.
  virtual void copy_in(std::byte* target, const void* source, int64_t bytes) = 0;
  virtual void copy_within(std::byte* target, const std::byte* source, int64_t bytes) = 0;
  /// These two wait for all work.
  virtual void copy_out(void* target, const std::byte* source, int64_t bytes) = 0;
  virtual void synchronize() = 0;

  /// As Device's. A driver that shares no streams with other libraries does nothing.
  virtual void follow_stream(void* /*other*/) {}
  virtual void precede_stream(void* /*other*/) {}

  /// Also makes this card the calling thread's.
  virtual void* stream() = 0;
  virtual Finding* finding() = 0;
  /// Gives `work` a stream whose launches are kept for the plan.
  virtual std::unique_ptr<Plan> record(FunctionRef<void(void* stream)> work) = 0;
};

struct Drivers {
  std::vector<std::unique_ptr<Driver>> cards;
  /// Why there are none, or why one was left out.
  std::string problem;
};

/// The driver's file defines both.
extern const DeviceKind device_kind;
Drivers find_drivers();

}  // namespace sprat::gpu
