// GEMM's inner product. A band of a few rows of a stays in the first-level cache while b streams
// past it in strips, and each tile is finished in registers and written where it belongs.
#pragma once

#include "sprat/backends/cpu/kernels/matrices.h"

namespace sprat::cpu::SPRAT_ISA {

inline constexpr int strip_vectors = registers / 8;  // the sums take three quarters of them
inline constexpr int strip_width = strip_vectors * lanes;
static_assert(widest_strip % strip_width == 0);

/// Packing takes so many rows of its source together, which keeps both reads and writes in runs.
inline constexpr int64_t rows_packed_together = 8;

inline void copy_strips(const float* from, int64_t step, int64_t depth, int64_t columns,
                        float* strips) {
  for (int64_t first = 0; first < depth; first += rows_packed_together) {
    const int64_t end = smaller(first + rows_packed_together, depth);
    for (int64_t column = 0; column < columns; column += strip_width) {
      for (int64_t k = first; k < end; ++k) {
        const float* source = from + k * step + column;
        __builtin_prefetch(source + rows_packed_together * step);
        unrolled<strip_vectors>([&](int v) {
          store(strips + column * depth + k * strip_width + v * lanes, load(source + v * lanes));
        });
      }
    }
  }
}

inline void transpose_strips(const float* from, int64_t step, int64_t depth, int64_t columns,
                             float* strips) {
  for (int64_t column = 0; column < columns; column += lanes) {
    float* target = strips + column / strip_width * strip_width * depth + column % strip_width;
    for (int64_t k = 0; k < depth; k += lanes) {
      Floats square[lanes];
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i) {
        const float* source = from + (column + i) * step + k;
        __builtin_prefetch(source + lanes * step);
        square[i] = load(source);
      }
      transpose(square);
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i) store(target + (k + i) * strip_width, square[i]);
    }
  }
}

inline void pack_strips(const Matrix& b, int64_t depth, int64_t columns, float* strips) {
  const auto* from = static_cast<const float*>(b.start);
  int64_t packed = b.type == FloatType::f32 ? columns / strip_width * strip_width : 0;
  if (b.column_step == 1) {
    copy_strips(from, b.row_step, depth, packed, strips);
  } else if (b.row_step == 1 && depth % lanes == 0) {
    transpose_strips(from, b.column_step, depth, packed, strips);
  } else {
    packed = 0;
  }
  for (; packed < columns; packed += strip_width) {
    float* strip = strips + packed * depth;
    const int64_t width = smaller(strip_width, columns - packed);
    if (width < strip_width) __builtin_memset(strip, 0, depth * strip_width * sizeof(float));
    void* start = with_element(b, 0, packed, [](void* first) { return first; });
    copy_matrix({start, b.type, b.row_step, b.column_step}, {strip, FloatType::f32, strip_width, 1},
                depth, width);
  }
}

/// Lays an f32 matrix with contiguous columns out as [band][depth][band_rows].
inline void pack_bands(const Matrix& a, int64_t rows, int64_t depth, float* bands) {
  const auto* from = static_cast<const float*>(a.start);
  const int64_t step = a.column_step;
  for (int64_t first = 0; first < depth; first += rows_packed_together) {
    const int64_t end = smaller(first + rows_packed_together, depth);
    for (int64_t row = 0; row < rows; row += band_rows) {
      with_constant<band_rows>(rows - row, [&]<int Rows>() {
        for (int64_t k = first; k < end; ++k) {
          const float* source = from + k * step + row;
          __builtin_prefetch(source + rows_packed_together * step);
          __builtin_memcpy(bands + row * depth + k * band_rows, source, Rows * sizeof(float));
        }
      });
    }
  }
}

/// The tile of `count` columns from `column` on. `a` is the band, packed or as it lies.
template <int Rows, int Vectors, bool Packed>
[[gnu::always_inline]] inline void multiply_strip(const StripProduct& product, const float* a,
                                                  int64_t row, int64_t column, int64_t count) {
  const float* b = product.strips + column * product.depth;
  const int64_t stride = product.result_stride;
  float* result = product.result + row * stride + column;
  Floats sums[Rows][Vectors];
  const auto for_each = [&](auto step) {
#pragma GCC unroll 32
    for (int i = 0; i < Rows * Vectors; ++i) {
      step(sums[i / Vectors][i % Vectors], i / Vectors, i % Vectors * lanes);
    }
  };

  for_each([&](Floats& sum, int i, int at) {
    float* own = result + i * stride + at;
    sum = product.accumulates ? load_some(own, count - at) : Floats{};
    if (at % 16 == 0) __builtin_prefetch(own + strip_width);
  });
  // Every tile fetches a part of the next band, which would otherwise stall its first.
  if (!Packed && column < product.depth) {
    unrolled<Rows>(
        [&](int i) { __builtin_prefetch(a + (Rows + i) * product.a.row_step + column); });
  }
  add_outer_products(
      sums, a, Packed ? 1 : product.a.row_step, product.depth,
      [&](int64_t k, int v) { return load(b + k * strip_width + v * lanes); },
      Packed ? band_rows : 1);

  const Finishing& finishing = product.finishing;
  if (finishing.alpha != 1) for_each([&](Floats& sum, int, int) { sum *= finishing.alpha; });
  for (const Addend& addend : finishing.addends) {
    if (addend.start == nullptr) continue;
    const float* first = addend.start + row * addend.row_step + column;
    for_each([&](Floats& sum, int i, int at) {
      const Floats value = load_some(first + i * addend.row_step + at, count - at);
      sum = multiply_add(splat(addend.weight), value, sum);
    });
  }
  for_each(
      [&](Floats& sum, int i, int at) { store_some(result + i * stride + at, sum, count - at); });
}

template <int Rows, bool Packed>
[[gnu::noinline]] void multiply_band(const StripProduct& product, const float* a, int64_t row) {
  int64_t column = 0;
  for (; column + strip_width <= product.columns; column += strip_width) {
    multiply_strip<Rows, strip_vectors, Packed>(product, a, row, column, strip_width);
  }
  const int64_t left = product.columns - column;
  if (left > lanes) {
    multiply_strip<Rows, strip_vectors, Packed>(product, a, row, column, left);
  } else if (left > 0) {
    multiply_strip<Rows, 1, Packed>(product, a, row, column, left);
  }
}

inline void multiply_strips(const StripProduct& given) {
  StripProduct product = given;
  Matrix& a = product.a;
  const bool packs = a.type == FloatType::f32 && runs_down(a);
  if (packs) {
    pack_bands(a, product.rows, product.depth, product.room);
  } else if (a.type != FloatType::f32 || a.column_step != 1) {
    const Matrix plain = {product.room, FloatType::f32, product.depth, 1};
    copy_matrix(a, plain, product.rows, product.depth);
    a = plain;
  }
  for (int64_t row = 0; row < product.rows; row += band_rows) {
    with_constant<band_rows>(product.rows - row, [&]<int Rows>() {
      if (packs) return multiply_band<Rows, true>(product, product.room + row * product.depth, row);
      multiply_band<Rows, false>(product, static_cast<float*>(a.start) + row * a.row_step, row);
    });
  }
}

}  // namespace sprat::cpu::SPRAT_ISA
