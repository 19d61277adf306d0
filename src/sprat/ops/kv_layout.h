#pragma once

#include "sprat/base/sizes.h"
#include "sprat/ops/page_size.h"
#include "sprat/tensor/panel_layout.h"
#include "sprat/tensor/tensor.h"

namespace sprat {

enum class CacheType { f32, f16, q8_0, tq4 };

/// As --kv spells it.
std::string_view name_of(CacheType type);

/// Where one layer's keys and values lie in a tensor [pages, page_elements()].
///
/// A page holds each head's keys as [head_size][positions] and then its values as
/// [positions][value_stride]. With a position to a lane, one query and many give the same sums.
///
/// In q8_0, each 32 elements of a key or value have an f16 scale. The scales follow
/// the values, as [groups][positions] for the keys and then the same for the values.
///
/// In tq4 (quant/turbo_quant.h), a key and a value are each rotated, and have one f16 scale and
/// two codes to a byte. Elements 2k and 2k + 1 of a key are the low and high bits of its row k;
/// those of a value that share a byte are value_stride / 2 apart. So no byte holds two positions,
/// which threads may write at once.
///
/// In a latent cache a value is the last `latent_size` elements of its key, and is not stored. In
/// tq4 that part is rotated and scaled as a value, and the rest as a key.
struct KvLayout {
  CacheType type;
  int64_t heads;
  int64_t head_size;
  int64_t latent_size = 0;

  /// The type of the tensor, in whose elements all sizes here are counted.
  DType stored() const {
    return type == CacheType::f32 ? DType::f32 : type == CacheType::f16 ? DType::f16 : DType::i8;
  }
  int64_t per_element() const { return type == CacheType::tq4 ? 2 : 1; }
  bool latent() const { return latent_size > 0; }
  int64_t value_size() const { return latent() ? latent_size : head_size; }
  int64_t value_stride() const { return round_up(value_size(), panel_rows); }
  int64_t key_elements() const { return ceil_div(head_size, per_element()) * page_positions; }
  int64_t value_elements() const {
    return latent() ? 0 : page_positions * value_stride() / per_element();
  }
  int64_t scale_groups() const {
    return type == CacheType::q8_0 ? ceil_div(head_size, group_size) : 0;
  }
  int64_t scales() const {
    return type == CacheType::tq4 ? 2 : (latent() ? 1 : 2) * scale_groups();
  }
  int64_t head_elements() const {
    return key_elements() + value_elements() + scales() * page_positions * size_of(DType::f16);
  }
  int64_t page_elements() const { return heads * head_elements(); }

  /// A slot is page * page_positions + the position within the page.
  int64_t head_start(int64_t page, int64_t head) const {
    return page * page_elements() + head * head_elements();
  }
  int64_t key_index(int64_t slot, int64_t head, int64_t element) const {
    return head_start(slot / page_positions, head) + element * page_positions +
           slot % page_positions;
  }
  int64_t value_index(int64_t slot, int64_t head, int64_t element) const {
    return head_start(slot / page_positions, head) + key_elements() +
           slot % page_positions * value_stride() / per_element() + element;
  }

  /// Rounds one head's key and value to the cache's type, and writes them. A latent cache
  /// ignores `value`.
  void write(const Tensor& cache, int64_t slot, int64_t head, const float* key,
             const float* value) const;
  void read(const Tensor& cache, int64_t slot, int64_t head, float* key, float* value) const;

  /// For tq4. Rotating a query as the keys were leaves its scores the same, and a sum of rotated
  /// values is the rotated sum, so attention need not rotate anything that the cache holds.
  void rotate_key(float* key) const;
  void restore_value(float* value) const;

  bool operator==(const KvLayout&) const = default;
};

}  // namespace sprat
