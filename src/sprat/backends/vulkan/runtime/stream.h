#pragma once

#include <exception>

#include "sprat/backends/vulkan/runtime/commands.h"
#include "sprat/base/function_ref.h"

namespace sprat::gpu {

/// A card's work, in the order of asking. It is gathered in batches, so that the card runs one
/// while the host fills the next. Safe to use from any thread.
///
/// Once the driver has refused or lost a batch, nothing that follows could be right, so every call
/// throws the same error.
class Stream final : public Dispatcher {
 public:
  explicit Stream(Workshop& workshop);

  void dispatch(const Shader& shader, int groups, const Arguments& arguments) override;
  void copy_in(Place target, const std::byte* source, int64_t bytes);
  void copy_within(Place target, Place source, int64_t bytes);
  /// Queues a buffer that has been ended.
  void run(const Commands& recorded);

  /// These two wait for all work.
  void copy_out(std::byte* target, Place source, int64_t bytes);
  void finish();
  /// Calls `release` once no work is left, or none can run, and lets none start meanwhile. It
  /// throws nothing, and in a forked child does nothing.
  void retire(FunctionRef<void()> release);

 private:
  struct Batch {
    explicit Batch(Workshop& workshop);

    Commands commands;
    Owned<VkFence, vkDestroyFence> fence;
    std::unique_ptr<Allocation> staging;
    int64_t staged = 0;
    int64_t launches = 0;
    int64_t groups = 0;
    bool is_running = false;
  };

  std::unique_lock<std::mutex> enter();
  Batch& open_batch();
  /// The open batch, and then `recorded`, if that is not null.
  void submit(VkCommandBuffer recorded = nullptr);
  void await(Batch& batch);
  void drain();
  void break_on_error(FunctionRef<void()> work);

  const Context& context_;
  std::mutex mutex_;
  std::deque<Batch> batches_;
  size_t submitted_ = 0;
  Batch* open_ = nullptr;
  std::exception_ptr failure_;
};

}  // namespace sprat::gpu
