// The pages of a span (ops/kv_layout.h), as matrices that float kernels can read.
#pragma once

#include "sprat/backends/cpu/kernels/kernels.h"
#include "sprat/backends/cpu/simd/simd.h"

namespace sprat::cpu::SPRAT_ISA {

/// One page's keys or values, [depth][width], and those that will be needed after them.
template <class Stored>
struct CachedBlock {
  const Stored* elements;
  const Stored* next;
  int64_t depth;
  int64_t width;
};

template <class Stored>
struct FloatPages {
  CachedBlock<Stored> keys(int64_t page) const {
    return {keys_of(page), page + 1 < count ? keys_of(page + 1) : values_of(0), span.head_size,
            page_positions};
  }

  CachedBlock<Stored> values(int64_t page) const {
    return {values_of(page), values_of(smaller(page + 1, count - 1)), page_positions,
            span.value_stride};
  }

  const Stored* keys_of(int64_t page) const { return static_cast<const Stored*>(span.pages[page]); }
  const Stored* values_of(int64_t page) const {
    return keys_of(page) + span.head_size * page_positions;
  }

  const AttentionSpan& span;
  int64_t count;
};

/// Widens a page into the span's scratch, once for all its rows.
struct QuantisedPages {
  CachedBlock<float> keys(int64_t page) const {
    const CachedBlock<int8_t> stored = FloatPages<int8_t>{span, count}.keys(page);
    for (int64_t first = 0; first < span.head_size; first += group_size) {
      Floats scales[page_positions / lanes];
      for (int v = 0; v < page_positions / lanes; ++v) {
        scales[v] = load(scales_of(page) + first / group_size * page_positions + v * lanes);
      }
      for (int64_t k = first; k < smaller(first + group_size, span.head_size); ++k) {
        prefetch(stored.next + k * page_positions);
#pragma GCC unroll 8
        for (int v = 0; v < page_positions / lanes; ++v)
          widen(stored, k * page_positions + v * lanes, scales[v]);
      }
    }
    return {span.widened, span.widened, stored.depth, stored.width};
  }

  CachedBlock<float> values(int64_t page) const {
    const CachedBlock<int8_t> stored = FloatPages<int8_t>{span, count}.values(page);
    for (int64_t group = 0; group < groups(); ++group) {
      float scales[page_positions];
      for (int i = 0; i < page_positions; i += lanes) {
        store(scales + i, load(scales_of(page) + (groups() + group) * page_positions + i));
      }
      const int64_t end = smaller((group + 1) * group_size, stored.width);
      for (int64_t k = 0; k < page_positions; ++k) {
        prefetch(stored.next + k * stored.width + group * group_size);
        for (int64_t i = group * group_size; i < end; i += lanes)
          widen(stored, k * stored.width + i, splat(scales[k]));
      }
    }
    return {span.widened, span.widened, stored.depth, stored.width};
  }

  int64_t groups() const { return (span.head_size + group_size - 1) / group_size; }

  const F16* scales_of(int64_t page) const {
    const auto* start = static_cast<const int8_t*>(span.pages[page]);
    return reinterpret_cast<const F16*>(start +
                                        (span.head_size + span.value_stride) * page_positions);
  }

  void widen(const CachedBlock<int8_t>& stored, int64_t at, Floats scales) const {
    store(span.widened + at, to_floats(load(stored.elements + at)) * scales);
  }

  const AttentionSpan& span;
  int64_t count;
};

}  // namespace sprat::cpu::SPRAT_ISA
