#include "sprat/ops/kv_layout.h"

#include <algorithm>
#include <map>

#include "sprat/quant/float16.h"
#include "sprat/quant/format.h"
#include "sprat/quant/lloyd_max.h"
#include "sprat/quant/turbo_quant.h"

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
    return cache.data<std::byte>() + index * size_of(layout.stored());
  };
  const int64_t start = layout.head_start(slot / page_positions, head);
  auto* scales =
      reinterpret_cast<uint16_t*>(at(start + layout.key_elements() + layout.value_elements()));
  if (layout.stored() == DType::i8) scales += slot % page_positions;
  return {
      {at(layout.key_index(slot, head, 0)), page_positions, scales},
      {at(layout.value_index(slot, head, 0)), 1, scales + layout.scales() / 2 * page_positions}};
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
  if (layout.type == CacheType::q8_0) return write_quantised(values, layout.head_size, target);
  const Format& format = layout.type == CacheType::f16 ? formats::f16 : formats::f32;
  for (int64_t i = 0; i < layout.head_size; ++i) {
    format.encode(values + i, 1, target.elements + format.bytes(i * target.step));
  }
}

void read_vector(const KvLayout& layout, const CachedVector& source, float* values) {
  for (int64_t i = 0; i < layout.head_size; ++i) {
    const std::byte* element = source.elements + i * source.step * size_of(layout.stored());
    if (layout.type == CacheType::q8_0) {
      const float scale = f16_to_float(source.scales[i / group_size * page_positions]);
      values[i] = scale * static_cast<float>(static_cast<int8_t>(*element));
    } else {
      (layout.type == CacheType::f16 ? formats::f16 : formats::f32).decode(element, 1, values + i);
    }
  }
}

const RandomRotation& rotation_of(int64_t size) {
  constexpr uint64_t seed = 1;
  thread_local std::map<int64_t, RandomRotation> made;
  return made.try_emplace(size, size, seed).first->second;
}

// In tq4 a key and its value are laid end to end, as a latent cache has them already.
int64_t own_key_size(const KvLayout& layout) { return layout.head_size - layout.latent_size; }

void write_turbo(const KvLayout& layout, const float* key, const float* value,
                 const CachedVector& key_place, const CachedVector& value_place) {
  const int64_t split = own_key_size(layout);
  const int64_t size = layout.value_size();
  thread_local std::vector<float> floats;
  thread_local std::vector<uint8_t> code_bytes;
  floats.resize(split + size);
  code_bytes.assign(split + layout.value_stride() + 1, 0);
  uint8_t* codes = code_bytes.data();
  const auto round = [&](const float* source, int64_t first, int64_t count) {
    float* part = floats.data() + first;
    std::copy_n(source, count, part);
    rotation_of(count).apply(part);
    return float_to_f16(round_to_lloyd_max(part, count, codes + first));
  };
  *key_place.scales = round(key, 0, split);
  *value_place.scales = round(layout.latent() ? key + split : value, split, size);

  for (int64_t i = 0; i < layout.head_size; i += 2) {
    key_place.elements[i / 2 * page_positions] =
        static_cast<std::byte>(codes[i] | codes[i + 1] << 4);
  }
  const int64_t half = layout.latent() ? 0 : layout.value_stride() / 2;
  for (int64_t i = 0; i < half; ++i) {
    value_place.elements[i] =
        static_cast<std::byte>(codes[split + i] | codes[split + half + i] << 4);
  }
}

void read_turbo(const KvLayout& layout, const CachedVector& key_place,
                const CachedVector& value_place, float* key, float* value) {
  const auto decoded = [](std::byte pair, int64_t which, const uint16_t* scale) {
    return f16_to_float(*scale) * lloyd_max_levels[static_cast<int>(pair) >> 4 * which & 15];
  };
  const int64_t split = own_key_size(layout);
  for (int64_t i = 0; i < layout.head_size; ++i) {
    key[i] = decoded(key_place.elements[i / 2 * page_positions], i % 2,
                     (i < split ? key_place : value_place).scales);
  }
  rotation_of(split).undo(key);
  if (layout.latent()) return layout.restore_value(key + split);
  const int64_t half = layout.value_stride() / 2;
  for (int64_t i = 0; i < layout.head_size; ++i) {
    value[i] = decoded(value_place.elements[i % half], i / half, value_place.scales);
  }
  layout.restore_value(value);
}

}  // namespace

std::string_view name_of(CacheType type) {
  constexpr std::string_view names[] = {"f32", "f16", "q8_0", "tq4"};
  return names[static_cast<int>(type)];
}

void KvLayout::rotate_key(float* key) const {
  rotation_of(own_key_size(*this)).apply(key);
  if (latent()) rotation_of(latent_size).apply(key + own_key_size(*this));
}

void KvLayout::restore_value(float* value) const { rotation_of(value_size()).undo(value); }

void KvLayout::write(const Tensor& cache, int64_t slot, int64_t head, const float* key,
                     const float* value) const {
  const auto [key_place, value_place] = locate(*this, cache, slot, head);
  if (type == CacheType::tq4) return write_turbo(*this, key, value, key_place, value_place);
  write_vector(*this, key, key_place);
  if (!latent()) write_vector(*this, value, value_place);
}

void KvLayout::read(const Tensor& cache, int64_t slot, int64_t head, float* key,
                    float* value) const {
  const auto [key_place, value_place] = locate(*this, cache, slot, head);
  if (type == CacheType::tq4) {
    read_turbo(*this, key_place, value_place, key, value);
  } else {
    read_vector(*this, key_place, key);
    if (!latent()) read_vector(*this, value_place, value);
  }
  if (latent()) std::copy_n(key + head_size - latent_size, latent_size, value);
}

}  // namespace sprat
