#include "sprat/backends/cpu/algorithms.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/attention.h"

namespace sprat::cpu {
namespace {

using Store = ops::RotateAndStore;

void store_token(const FloatKernels& kernels, const KvLayout& layout, Inputs in, const Tensor& out,
                 int64_t token) {
  const int64_t size = layout.head_size;
  const int64_t pairs = in[Store::rotations].present() ? in[Store::rotations].shape()[2] : 0;
  const float* rotation = in[Store::rotations].data<float>() + token * 2 * pairs;

  const int64_t width = out.shape()[1];
  for (int64_t at = token * width; at < (token + 1) * width; at += size) {
    kernels.rotate(in[Store::queries].data<float>() + at, rotation, pairs, size,
                   out.data<float>() + at);
  }
  if (!in[Store::keys].present()) return;

  const int64_t slot = checked_index(in[Store::slots].data<int32_t>()[token],
                                     in[Store::cache].shape()[0] * page_positions, "slot");
  auto* cache = in[Store::cache].data<std::byte>();
  const auto store = layout.type == CacheType::f16 ? kernels.store_f16 : kernels.store_f32;
  for (int64_t head = 0; head < layout.heads; ++head) {
    const int64_t at = (token * layout.heads + head) * size;
    const float* value = layout.latent() ? nullptr : in[Store::values].data<float>() + at;
    if (layout.stored() == DType::i8) {
      const Scratch<float> key(size);
      kernels.rotate(in[Store::keys].data<float>() + at, rotation, pairs, size, key.get());
      layout.write(in[Store::cache].tensor(), slot, head, key.get(), value);
      continue;
    }
    store({.key = in[Store::keys].data<float>() + at,
           .value = value,
           .rotation = rotation,
           .pairs = pairs,
           .size = size,
           .key_target = cache + layout.key_index(slot, head, 0) * size_of(layout.stored()),
           .value_target = cache + layout.value_index(slot, head, 0) * size_of(layout.stored())});
  }
}

}  // namespace

Algorithm simd_rotate_and_store(const InstructionSet& set) {
  const auto run = [kernels = set.floats](const Store& op, Inputs in, Outputs out) {
    // The keys of a page share cache lines, so a task takes about a page of them.
    parallel_ranges(out[0].shape()[0], page_positions, [&](int64_t first, int64_t end) {
      for (int64_t token = first; token < end; ++token) {
        store_token(*kernels, op.layout, in, out[0], token);
      }
    });
  };
  return make_algorithm<Store>("simd", numerics_of(set), run);
}

}  // namespace sprat::cpu
