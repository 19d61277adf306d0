#include <algorithm>

#include "sprat/backends/gpu/kernels/paged_attention.h"
#include "sprat/backends/vulkan/launch.h"
#include "sprat/base/sizes.h"
#include "sprat/ops/page_size.h"
#include "sprat/quant/scheme.h"

namespace sprat::gpu {

static Arguments members_of(const PagedCache& cache) {
  return {cache.pages,          cache.page_count,   cache.heads,        cache.head_size,
          cache.value_size,     cache.value_stride, cache.latent,       cache.key_elements,
          cache.value_elements, cache.scale_groups, cache.head_elements};
}

namespace {

static_assert(page_positions == 32 && group_size == 32, "as in cache.glsl");

constexpr int run_positions = 128;

// For each split.
int64_t attending_groups(const PagedCall& call) {
  const PagedCache& cache = call.cache;
  return int64_t{call.tokens} * cache.heads * ceil_div(call.query_heads / cache.heads, 4) *
         ceil_div(cache.value_size, run_positions);
}

Arguments paged_arguments(const PagedCall& call) {
  return {call.cache,       call.queries,    call.positions,   call.sequences, call.page_table,
          call.sinks,       call.slopes,     call.result,      call.partials,  call.tokens,
          call.query_heads, call.table_rows, call.table_width, call.scale,     call.cap,
          call.window,      call.splits};
}

}  // namespace

void rotate_and_store(const Queue& queue, const StoreCall& call) {
  const PagedCache& cache = call.cache;
  const int stored_heads = call.keys == nullptr ? 0 : cache.heads * (cache.latent ? 1 : 2);
  const int heads = call.query_heads + stored_heads;
  launch_groups(queue, {"rotate_and_store", {static_cast<int>(cache.type)}, group_size},
                call.tokens * heads * ceil_div(cache.head_size, group_size),
                {cache, call.queries, call.keys, call.values, call.rotations, call.slots,
                 call.result, call.query_heads, heads, call.pairs});
}

int splits_for_lanes(const Card& card, const PagedCall& call) {
  const int64_t wanted =
      int64_t{8} * card.multiprocessors / std::max<int64_t>(attending_groups(call), 1);
  const int64_t runs = ceil_div(call.table_width, run_positions / page_positions);
  return static_cast<int>(std::clamp<int64_t>(std::min(wanted, runs), 1, 64));
}

void attend_by_lanes(const Queue& queue, const PagedCall& call) {
  launch_groups(queue, {"paged_attention", {static_cast<int>(call.cache.type)}, run_positions},
                attending_groups(call) * call.splits, paged_arguments(call));
}

void merge_splits(const Queue& queue, const PagedCall& call) {
  if (call.splits == 1) return;
  launch_items(queue, {"merge_splits", {}, 64}, call.rows() * call.cache.value_size,
               paged_arguments(call));
}

}  // namespace sprat::gpu
