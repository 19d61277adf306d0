#include "sprat/backends/vulkan/runtime/stream.h"

#include <algorithm>
#include <cstring>

#include "sprat/base/error.h"
#include "sprat/base/sizes.h"

namespace sprat::gpu {
namespace {

constexpr int batch_count = 3;
/// Drivers reset a card that spends some seconds on one batch.
constexpr int batch_launches = 32;
constexpr int batch_groups = 4096;
constexpr int64_t staging_bytes = 8 << 20;

}  // namespace

Stream::Batch::Batch(Workshop& workshop)
    : commands(workshop),
      fence(workshop.context.device, vkCreateFence,
            VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, "open the card"),
      staging(Allocation::make(workshop.context, staging_bytes, MemoryUse::staging)) {}

Stream::Stream(Workshop& workshop) : context_(workshop.context) {
  for (int i = 0; i < batch_count; ++i) batches_.emplace_back(workshop);
}

void Stream::dispatch(const Shader& shader, int groups, const Arguments& arguments) {
  const auto lock = enter();
  Batch& batch = open_batch();
  batch.commands.dispatch(shader, groups, arguments);
  batch.groups += groups;
  if (++batch.launches == batch_launches || batch.groups >= batch_groups) submit();
}

void Stream::copy_in(Place target, const std::byte* source, int64_t bytes) {
  const auto lock = enter();
  for (int64_t done = 0; done < bytes;) {
    Batch& batch = open_batch();
    const int64_t part = std::min(bytes - done, staging_bytes - batch.staged);
    std::memcpy(batch.staging->mapped() + batch.staged, source + done, part);
    batch.commands.copy({target.buffer, target.offset + done},
                        {batch.staging->buffer(), batch.staged}, part);
    done += part;
    batch.staged += round_up(part, 256);
    if (batch.staged == staging_bytes) submit();
  }
}

void Stream::copy_within(Place target, Place source, int64_t bytes) {
  const auto lock = enter();
  open_batch().commands.copy(target, source, bytes);
}

void Stream::run(const Commands& recorded) {
  const auto lock = enter();
  submit(recorded.buffer());
}

// What the batch has staged for the card has been read by the time that this overwrites it.
void Stream::copy_out(std::byte* target, Place source, int64_t bytes) {
  const auto lock = enter();
  for (int64_t done = 0; done < bytes; done += staging_bytes) {
    Batch& batch = open_batch();
    const int64_t part = std::min(bytes - done, staging_bytes);
    batch.commands.copy({batch.staging->buffer(), 0}, {source.buffer, source.offset + done}, part);
    drain();
    std::memcpy(target + done, batch.staging->mapped(), part);
  }
}

void Stream::finish() {
  const auto lock = enter();
  drain();
}

void Stream::retire(FunctionRef<void()> release) {
  if (is_forked_child()) return;
  const std::lock_guard lock(mutex_);
  try {
    if (!failure_) drain();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next call throws it again
  }
  release();
}

std::unique_lock<std::mutex> Stream::enter() {
  expect_no_fork();
  std::unique_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return lock;
}

Stream::Batch& Stream::open_batch() {
  if (open_ != nullptr) return *open_;
  Batch& batch = batches_[submitted_ % batch_count];
  await(batch);
  batch.commands.begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
  batch.staged = batch.launches = batch.groups = 0;
  return *(open_ = &batch);
}

void Stream::submit(VkCommandBuffer recorded) {
  Batch& batch = open_batch();
  const VkCommandBuffer buffers[] = {batch.commands.buffer(), recorded};
  const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .commandBufferCount = recorded != nullptr ? 2U : 1U,
                             .pCommandBuffers = buffers};
  break_on_error([&] {
    batch.commands.end();
    check(vkQueueSubmit(context_.queue, 1, &info, *batch.fence), "start its work");
  });
  batch.is_running = true;
  open_ = nullptr;
  ++submitted_;
}

void Stream::await(Batch& batch) {
  if (!batch.is_running) return;
  break_on_error([&] {
    check(vkWaitForFences(context_.device, 1, &*batch.fence, VK_TRUE, UINT64_MAX),
          "finish its work");
    check(vkResetFences(context_.device, 1, &*batch.fence), "finish its work");
  });
  batch.is_running = false;
}

void Stream::drain() {
  if (open_ != nullptr) submit();
  for (Batch& batch : batches_) await(batch);
}

void Stream::break_on_error(FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error&) {
    failure_ = std::current_exception();
    vkQueueWaitIdle(context_.queue);  // so that what earlier batches use can be freed
    throw;
  }
}

}  // namespace sprat::gpu
