// The pages of a span (ops/kv_layout.h), as matrices that float kernels can read.
#pragma once

#include "sprat/backends/cpu/kernels/kernels.h"
#include "sprat/backends/cpu/simd/simd.h"
#include "sprat/quant/lloyd_max.h"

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
    const Stored* after = span.latent_size > 0 ? keys_of(first) : values_of(first);
    return {keys_of(page), page + 1 < end ? keys_of(page + 1) : after, span.head_size,
            page_positions};
  }

  CachedBlock<Stored> values(int64_t page) const {
    return {values_of(page), values_of(smaller(page + 1, end - 1)), page_positions,
            span.value_stride};
  }

  const Stored* keys_of(int64_t page) const { return static_cast<const Stored*>(span.pages[page]); }
  const Stored* values_of(int64_t page) const {
    return keys_of(page) + span.head_size * page_positions;
  }

  const AttentionSpan& span;
  int64_t first;
  int64_t end;
};

/// Widens a page into the span's scratch, once for all its rows.
struct QuantisedPages {
  CachedBlock<float> keys(int64_t page) const {
    const CachedBlock<int8_t> stored = FloatPages<int8_t>{span, first, end}.keys(page);
    for (int64_t start = 0; start < span.head_size; start += group_size) {
      Floats scales[page_positions / lanes];
      for (int v = 0; v < page_positions / lanes; ++v) {
        scales[v] = load(scales_of(page) + start / group_size * page_positions + v * lanes);
      }
      for (int64_t k = start; k < smaller(start + group_size, span.head_size); ++k) {
        prefetch(stored.next + k * page_positions);
#pragma GCC unroll 8
        for (int v = 0; v < page_positions / lanes; ++v)
          widen(stored, k * page_positions + v * lanes, scales[v]);
      }
    }
    return {span.widened, span.widened, stored.depth, stored.width};
  }

  CachedBlock<float> values(int64_t page) const {
    const CachedBlock<int8_t> stored = FloatPages<int8_t>{span, first, end}.values(page);
    for (int64_t group = 0; group < groups(); ++group) {
      float scales[page_positions];
      for (int i = 0; i < page_positions; i += lanes) {
        store(scales + i, load(scales_of(page) + (groups() + group) * page_positions + i));
      }
      const int64_t stop = smaller((group + 1) * group_size, stored.width);
      for (int64_t k = 0; k < page_positions; ++k) {
        prefetch(stored.next + k * stored.width + group * group_size);
        for (int64_t i = group * group_size; i < stop; i += lanes)
          widen(stored, k * stored.width + i, splat(scales[k]));
      }
    }
    return {span.widened, span.widened, stored.depth, stored.width};
  }

  int64_t groups() const { return (span.head_size + group_size - 1) / group_size; }

  const F16* scales_of(int64_t page) const {
    const auto* start = static_cast<const int8_t*>(span.pages[page]);
    const int64_t values = span.latent_size > 0 ? 0 : span.value_stride;
    return reinterpret_cast<const F16*>(start + (span.head_size + values) * page_positions);
  }

  void widen(const CachedBlock<int8_t>& stored, int64_t at, Floats scales) const {
    store(span.widened + at, to_floats(load(stored.elements + at)) * scales);
  }

  const AttentionSpan& span;
  int64_t first;
  int64_t end;
};

/// The same for tq4. Keys and values stay rotated.
struct TurboPages {
  CachedBlock<float> keys(int64_t page) const {
    const int8_t* codes = codes_of(page);
    const int8_t* next = page + 1 < end ? codes_of(page + 1) : codes_of(first) + key_bytes();
    const int64_t split = span.head_size - span.latent_size;
    widen_keys(codes, next, scales_of(page), 0, split);
    widen_keys(codes, next, scales_of(page) + page_positions, split, span.head_size);
    return {span.widened, span.widened, span.head_size, page_positions};
  }

  // A register may overhang half a row. What it writes there is then written again, or lies beyond
  // the page, where the scratch has room; what it reads is at worst the scales.
  CachedBlock<float> values(int64_t page) const {
    const int8_t* codes = codes_of(page) + key_bytes();
    const int8_t* next = codes_of(smaller(page + 1, end - 1)) + key_bytes();
    const int64_t half = span.value_stride / 2;
    const Ints table = level_table();
    float scales[page_positions];
    for (int i = 0; i < page_positions; i += lanes) {
      store(scales + i, load(scales_of(page) + page_positions + i));
    }
    float* row = span.widened;
    for (int64_t k = 0; k < page_positions; ++k, codes += half, row += 2 * half) {
      prefetch(next + k * half);
      const Floats scale = splat(scales[k]);
      for (int64_t i = 0; i < half; i += lanes) {
        store(row + i, levels(table, load(codes + i), 0) * scale);
      }
      for (int64_t i = 0; i < half; i += lanes) {
        store(row + half + i, levels(table, load(codes + i), 1) * scale);
      }
    }
    return {span.widened, span.widened, page_positions, span.value_stride};
  }

  void widen_keys(const int8_t* codes, const int8_t* next, const F16* stored_scales, int64_t from,
                  int64_t to) const {
    const Ints table = level_table();
    float* widened = span.widened;
    Floats scales[page_positions / lanes];
    for (int v = 0; v < page_positions / lanes; ++v) scales[v] = load(stored_scales + v * lanes);
    for (int64_t k = from; k < to; ++k) {
      prefetch(next + k / 2 * page_positions);
#pragma GCC unroll 8
      for (int v = 0; v < page_positions / lanes; ++v) {
        const Ints pairs = load(codes + (k >> 1) * page_positions + v * lanes);
        store(widened + k * page_positions + v * lanes, levels(table, pairs, k & 1) * scales[v]);
      }
    }
  }

  static Ints level_table() {
    Ints table = {};
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) table[i] = read<int32_t>(lloyd_max_levels + i % 4 * 4);
    return table;
  }

  // The level is looked up in each lane's highest byte, so that a shift extends its sign.
  static Floats levels(Ints table, Ints pairs, int64_t which) {
    const Words codes = bits_as<Words>(pairs) << static_cast<int>(24 - 4 * which) & 0x0F000000;
    return to_floats(look_up(table, bits_as<Ints>(codes)) >> 24);
  }

  int64_t key_bytes() const { return (span.head_size + 1) / 2 * page_positions; }
  const int8_t* codes_of(int64_t page) const {
    return static_cast<const int8_t*>(span.pages[page]);
  }
  const F16* scales_of(int64_t page) const {
    const int64_t values = span.latent_size > 0 ? 0 : span.value_stride / 2 * page_positions;
    return reinterpret_cast<const F16*>(codes_of(page) + key_bytes() + values);
  }

  const AttentionSpan& span;
  int64_t first;
  int64_t end;
};

/// The values of a latent cache: the last rows of a page's keys, transposed into `values`.
template <class Stored>
CachedBlock<float> latent_values(const CachedBlock<Stored>& keys, const AttentionSpan& span,
                                 float* values) {
  const Stored* rows = keys.elements + (span.head_size - span.latent_size) * page_positions;
  for (int64_t first = 0; first < span.value_stride; first += lanes) {
    for (int position = 0; position < page_positions; position += lanes) {
      Floats square[lanes];
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i) {
        const Stored* row = rows + (first + i) * page_positions;
        square[i] = first + i < span.latent_size ? load(row + position) : Floats{};
      }
      transpose(square);
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i) {
        store(values + (position + i) * span.value_stride + first, square[i]);
      }
    }
  }
  return {values, values, page_positions, span.value_stride};
}

}  // namespace sprat::cpu::SPRAT_ISA
