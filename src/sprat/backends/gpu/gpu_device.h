#pragma once

#include "sprat/backends/gpu/memory_pool.h"

namespace sprat::gpu {

/// A card as a Device: its driver, with pooled memory, counters and checks.
class GpuDevice final : public Device {
 public:
  explicit GpuDevice(std::unique_ptr<Driver> driver);

  DeviceKind kind() const override { return device_kind; }
  std::string_view name() const override { return name_; }
  std::string description() const override { return driver_->description(); }
  bool is_software() const override { return card().is_software; }
  int64_t free_bytes() const override { return driver_->free_bytes() + pool_->idle_bytes(); }
  Buffer allocate(int64_t bytes, Lifetime lifetime) override;
  void copy_in(std::byte* target, const void* source, int64_t bytes) override;
  void copy_within(std::byte* target, const std::byte* source, int64_t bytes) override;
  void copy_out(void* target, const std::byte* source, int64_t bytes) override;
  void synchronize() override;
  Counters counters() const override;
  void follow_stream(void* stream) override;
  void precede_stream(void* stream) override;
  std::unique_ptr<Plan> record(FunctionRef<void()> work) override;

  const Card& card() const { return driver_->card(); }
  /// Where the calling thread's launches go.
  Queue queue();

 private:
  class CountedPlan;

  Buffer new_block(int64_t bytes);
  std::shared_ptr<MemoryPool> new_pool();
  void expect_not_recording() const;
  void throw_finding();

  std::unique_ptr<Driver> driver_;
  std::string name_;
  std::shared_ptr<MemoryPool> pool_;
  /// Changed and read atomically.
  mutable Counters counters_;
};

}  // namespace sprat::gpu
