#include "sprat/ops/kv_layout.h"

#include <algorithm>

#include "sprat/quant/float16.h"
#include "sprat/quant/format.h"

namespace sprat {
namespace {

// Where one key or one value lies. Its scales, if it has any, are page_positions apart.
struct CachedVector {
  std::byte* elements;
  int64_t step;
  uint16_t* scales;
};

std::pair<CachedVector, CachedVector> locate(const KvLayout& layout, const Tensor& cache,
                                             int64_t slot, int64_t head) {
  const auto at = [&](int64_t index) {
    return cache.data<std::byte>() + index * size_of(layout.type);
  };
  const int64_t start = layout.head_start(slot / page_positions, head);
  auto* scales =
      reinterpret_cast<uint16_t*>(at(start + layout.key_elements() + layout.value_elements()));
  if (layout.type == DType::i8) scales += slot % page_positions;
  return {
      {at(layout.key_index(slot, head, 0)), page_positions, scales},
      {at(layout.value_index(slot, head, 0)), 1, scales + layout.scale_groups() * page_positions}};
}

void write_quantised(const float* values, int64_t size, const CachedVector& target) {
  for (int64_t first = 0; first < size; first += group_size) {
    const int64_t count = std::min<int64_t>(group_size, size - first);
    float padded[group_size] = {};
    std::copy_n(values + first, count, padded);
    struct {
      uint16_t scale;
      std::byte levels[group_size];
    } block = {};
    formats::q8_0.encode(padded, group_size, reinterpret_cast<std::byte*>(&block));
    target.scales[first / group_size * page_positions] = block.scale;
    for (int64_t i = 0; i < count; ++i)
      target.elements[(first + i) * target.step] = block.levels[i];
  }
}

void write_vector(const KvLayout& layout, const float* values, const CachedVector& target) {
  if (layout.type == DType::i8) return write_quantised(values, layout.head_size, target);
  const Format& format = layout.type == DType::f16 ? formats::f16 : formats::f32;
  for (int64_t i = 0; i < layout.head_size; ++i) {
    format.encode(values + i, 1, target.elements + format.bytes(i * target.step));
  }
}

void read_vector(const KvLayout& layout, const CachedVector& source, float* values) {
  for (int64_t i = 0; i < layout.head_size; ++i) {
    const std::byte* element = source.elements + i * source.step * size_of(layout.type);
    if (layout.type == DType::i8) {
      const float scale = f16_to_float(source.scales[i / group_size * page_positions]);
      values[i] = scale * static_cast<float>(static_cast<int8_t>(*element));
    } else {
      (layout.type == DType::f16 ? formats::f16 : formats::f32).decode(element, 1, values + i);
    }
  }
}

}  // namespace

void KvLayout::write(const Tensor& cache, int64_t slot, int64_t head, const float* key,
                     const float* value) const {
  const auto [key_place, value_place] = locate(*this, cache, slot, head);
  write_vector(*this, key, key_place);
  if (!latent()) write_vector(*this, value, value_place);
}

void KvLayout::read(const Tensor& cache, int64_t slot, int64_t head, float* key,
                    float* value) const {
  const auto [key_place, value_place] = locate(*this, cache, slot, head);
  read_vector(*this, key_place, key);
  if (latent()) {
    std::copy_n(key + head_size - latent_size, latent_size, value);
  } else {
    read_vector(*this, value_place, value);
  }
}

}  // namespace sprat
