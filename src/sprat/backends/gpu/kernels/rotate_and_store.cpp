#include "sprat/backends/gpu/kernels/cached_head.h"
#include "sprat/backends/gpu/kernels/turned.h"

namespace sprat::gpu {
namespace {

constexpr int stored_heads(const StoreCall& call) {
  return call.keys == nullptr ? 0 : call.cache.heads * (call.cache.latent ? 1 : 2);
}

constexpr int warps_for_token(const StoreCall& call) {
  return (call.query_heads + stored_heads(call)) *
         ((call.cache.head_size + group_size - 1) / group_size);
}

// A warp takes 32 elements of one head: of the queries, then the keys, then the values.
template <class T>
struct StoreKernel : KernelDefaults {
  static constexpr int warps = threads / warp_lanes;

  SPRAT_DEVICE static void store(const CachedHead<T>& head, bool is_value, int position, int i,
                                 float value) {
    T stored;
    if constexpr (sizeof(T) == 1) {
      const float step = warp_max(value == value ? fabsf(value) : INFINITY) / 127;
      if (lane_index() == 0) head.scale(is_value, position, i) = rounded<Half>(step);
      stored = static_cast<T>(step > 0x1p-126F && step < INFINITY ? roundf(value * (1 / step)) : 0);
    } else {
      stored = rounded<T>(value);
    }
    if (i < head.cache.head_size)
      (is_value ? head.value(position, i) : head.key(position, i)) = stored;
  }

  SPRAT_DEVICE static void run(const StoreCall& call, Shared&) {
    const PagedCache& cache = call.cache;
    const int size = cache.head_size;
    const int token_blocks = (warps_for_token(call) + warps - 1) / warps;
    const int64_t token = block_index() / token_blocks;
    const int piece = block_index() % token_blocks * warps + warp_index();
    const int groups = (size + group_size - 1) / group_size;
    const int i = piece % groups * group_size + lane_index();
    const float* rotation = call.rotations + token * 2 * call.pairs;
    int head = piece / groups;
    if (head < call.query_heads) {
      const int64_t start = (token * call.query_heads + head) * size;
      if (i < size) call.result[start + i] = turned(call.queries + start, i, rotation, call.pairs);
      return;
    }
    head -= call.query_heads;
    if (head >= stored_heads(call)) return;

    const bool is_value = head >= cache.heads;
    head -= is_value ? cache.heads : 0;
    const int slot = call.slots[token];
    const int64_t start = (token * cache.heads + head) * size;
    float value = 0;
    if (i < size)
      value =
          is_value ? call.values[start + i] : turned(call.keys + start, i, rotation, call.pairs);
    if (!in_range(slot, int64_t{cache.page_count} * page_positions, Finding::slot, call.finding))
      return;
    store(CachedHead<T>(cache, slot / page_positions, head), is_value, slot % page_positions, i,
          value);
  }
};

}  // namespace

void rotate_and_store(const Queue& queue, const StoreCall& call) {
  with_cache_type(call.cache, [&]<class T>(T) {
    launch<StoreKernel<T>>(
        queue, call.tokens * blocks_for(warps_for_token(call), StoreKernel<T>::warps), call);
  });
}

}  // namespace sprat::gpu
