#include "sprat/backends/vulkan/launch.h"

#include <cstring>
#include <utility>

#include "sprat/backends/vulkan/runtime/commands.h"
#include "sprat/base/sizes.h"

namespace sprat::gpu {

void Arguments::add_integer(int64_t value) {
  if (!std::in_range<int32_t>(value)) fail_launch("the call is too large");
  const auto narrow = static_cast<int32_t>(value);
  append(&narrow, sizeof narrow, sizeof narrow);
}

// As in C, a struct is aligned and padded as its widest member is.
void Arguments::add_struct(const Arguments& members) {
  append(members.bytes_.data(), static_cast<int>(round_up(members.size_, members.alignment_)),
         members.alignment_);
}

void Arguments::append(const void* data, int bytes, int alignment) {
  const auto start = static_cast<int>(round_up(size_, alignment));
  if (start + bytes > most_bytes) fail_launch("it has too many arguments");
  std::memcpy(bytes_.data() + start, data, bytes);
  size_ = start + bytes;
  alignment_ = std::max(alignment_, alignment);
}

void launch_groups(const Queue& queue, const Shader& shader, int64_t groups,
                   const Arguments& arguments) {
  if (groups == 0) return;
  if (groups > INT32_MAX) fail_launch("the call is too large");
  __atomic_fetch_add(queue.launches, 1, __ATOMIC_RELAXED);
  static_cast<Dispatcher*>(queue.stream)->dispatch(shader, static_cast<int>(groups), arguments);
}

void launch_items(const Queue& queue, const Shader& shader, int64_t items,
                  const Arguments& arguments) {
  if (items > INT32_MAX - shader.threads) fail_launch("the call is too large");
  launch_groups(queue, shader, ceil_div(items, shader.threads), arguments);
}

}  // namespace sprat::gpu
