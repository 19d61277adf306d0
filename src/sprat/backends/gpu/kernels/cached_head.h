// Reads the cache as ops/kv_layout.h lays it out, and holds what the attention kernels share.
#pragma once

#include "sprat/backends/gpu/kernels/paged_attention.h"
#include "sprat/backends/gpu/prelude/prelude.h"
#include "sprat/ops/page_size.h"
#include "sprat/quant/scheme.h"

namespace sprat::gpu {

/// One head's share of one page, whose elements are float, Half or int8_t.
template <class T>
struct CachedHead {
  const PagedCache& cache;
  T* keys;

  SPRAT_DEVICE CachedHead(const PagedCache& of, int page, int head)
      : cache(of),
        keys(static_cast<T*>(of.pages) + (int64_t{page} * of.heads + head) * of.head_elements) {}

  SPRAT_DEVICE T& key(int position, int i) const { return keys[i * page_positions + position]; }
  SPRAT_DEVICE T& value(int position, int i) const {
    return keys[cache.key_elements + position * cache.value_stride + i];
  }
  SPRAT_DEVICE Half& scale(bool of_value, int position, int i) const {
    auto* scales = reinterpret_cast<Half*>(keys + cache.key_elements + cache.value_elements);
    return scales[((of_value ? cache.scale_groups : 0) + i / group_size) * page_positions +
                  position];
  }

  SPRAT_DEVICE float read(bool of_value, int position, int i) const {
    if (of_value && cache.latent) {
      of_value = false;
      i += cache.head_size - cache.value_size;
    }
    const T stored = of_value ? value(position, i) : key(position, i);
    if constexpr (sizeof(T) == 1) {
      return to_float(scale(of_value, position, i)) * static_cast<float>(stored);
    } else {
      return to_float(stored);
    }
  }
};

/// On the host: calls `visit` with a value of the cache's type.
template <class Visit>
void with_cache_type(const PagedCache& cache, Visit visit) {
  if (cache.type == Element::f16) return visit(Half());
  if (cache.type == Element::i8) return visit(int8_t());
  visit(float());
}

/// The positions that some consecutive tokens of a sequence see between them. Empty if an index is
/// out of range.
struct SeenPositions {
  const int32_t* pages = nullptr;
  int first = 0;
  int end = 0;

  SPRAT_DEVICE static int first_seen(const PagedCall& call, int position) {
    return call.window == 0 ? 0 : greater(0, position + 1 - call.window);
  }

  SPRAT_DEVICE static SeenPositions of(const PagedCall& call, int sequence, int position,
                                       int tokens) {
    const int64_t room = int64_t{call.table_width} * page_positions - (tokens - 1);
    if (!in_range(sequence, call.table_rows, Finding::sequence, call.finding) ||
        !in_range(position, room, Finding::position, call.finding)) {
      return {};
    }
    return {call.page_table + int64_t{sequence} * call.table_width, first_seen(call, position),
            position + tokens};
  }

  SPRAT_DEVICE bool holds(int position) const { return position >= first && position < end; }

  /// The page at an index of the table, or -1 if none of it is seen.
  SPRAT_DEVICE int page(const PagedCall& call, int index) const {
    if ((index + 1) * page_positions <= first || index * page_positions >= end) return -1;
    return in_range(pages[index], call.cache.page_count, Finding::page, call.finding) ? pages[index]
                                                                                      : -1;
  }

  /// Where a split's share begins, counted in runs of `Size` positions.
  template <int Size>
  SPRAT_DEVICE int split_start(const PagedCall& call, int split) const {
    const int runs = (end + Size - 1) / Size - first / Size;
    return first / Size + lesser(runs, (runs + call.splits - 1) / call.splits * split);
  }
};

/// Kernels hold scores as logarithms to base 2.
SPRAT_DEVICE float score_of(const PagedCall& call, float product) {
  const float scaled = call.scale * product;
  return log2_e * (call.cap != 0 ? call.cap * tanhf(scaled / call.cap) : scaled);
}

/// Where one split of one query leaves its weighted sum of values, which is relative to its
/// largest score, and what to multiply it by first.
struct SplitResult {
  float* values;
  float factor;

  /// `total` is the sum of the weights, and 0 if the split saw nothing.
  SPRAT_DEVICE static SplitResult at(const PagedCall& call, int64_t row, int split, float largest,
                                     float total) {
    const int size = call.cache.value_size;
    if (call.splits == 1) return {call.result + row * size, share(call, row, largest, total)};
    float* partial = call.partials + (row * call.splits + split) * (size + 2);
    partial[size] = total == 0 ? -INFINITY : largest;
    partial[size + 1] = total;
    return {partial, 1};
  }

  SPRAT_DEVICE static float share(const PagedCall& call, int64_t row, float largest, float total) {
    if (call.sinks != nullptr)
      total += power_of_two(log2_e * call.sinks[row % call.query_heads] - largest);
    return 1 / total;
  }
};

}  // namespace sprat::gpu
