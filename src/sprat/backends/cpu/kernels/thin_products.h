// GEMM for so few rows of a that packing b would cost more than the product, so b is read where it
// lies. The sums are the same chains as those of strip_products.h.
#pragma once

#include "sprat/backends/cpu/kernels/strip_products.h"

namespace sprat::cpu::SPRAT_ISA {

inline void weigh_rows(const float* a, const float* b, int64_t b_stride, int64_t depth,
                       int64_t columns, float* out) {
  __builtin_memset(out, 0, columns * sizeof(float));
  for (int64_t first = 0; first < depth; first += rows_packed_together) {
    const int64_t end = smaller(first + rows_packed_together, depth);
    for (int64_t column = 0; column < columns; column += lanes) {
      const int64_t left = columns - column;
      Floats sum = load_some(out + column, left);
      for (int64_t k = first; k < end; ++k) {
        const float* source = b + k * b_stride + column;
        __builtin_prefetch(source + rows_packed_together * b_stride);
        sum = multiply_add(splat(a[k]), load_some(source, left), sum);
      }
      store_some(out + column, sum, left);
    }
  }
}

/// One vector of columns of the result, from `column` on. Each square of b turns in registers.
template <int Rows>
[[gnu::always_inline]] inline void multiply_lying_columns(const ThinProduct& product,
                                                          int64_t column) {
  const int64_t count = product.columns - column;
  const float* const end = product.b + (product.columns - 1) * product.b_stride + product.depth;
  Floats sums[Rows] = {};
  for (int64_t k = 0; k < product.depth; k += lanes) {
    // Columns past the last repeat it, and what lies past the depth is loaded but never used.
    Floats square[lanes];
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) {
      const float* source = product.b + (column + smaller(i, count - 1)) * product.b_stride + k;
      square[i] = load_some(source, end - source);
    }
    transpose(square);
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) {
      if (k + i >= product.depth) break;
      unrolled<Rows>([&](int row) {
        const Floats factor = splat(product.a[row * product.a_stride + k + i]);
        sums[row] = multiply_add(factor, square[i], sums[row]);
      });
    }
  }
  unrolled<Rows>([&](int row) {
    Floats sum = sums[row] * product.finishing.alpha;
    for (const Addend& addend : product.finishing.addends) {
      if (addend.start == nullptr) continue;
      const Floats value = load_some(addend.start + row * addend.row_step + column, count);
      sum = multiply_add(splat(addend.weight), value, sum);
    }
    store_some(product.result + row * product.result_stride + column, sum, count);
  });
}

inline void multiply_thin(const ThinProduct& product) {
  with_constant<band_rows>(product.rows, [&]<int Rows>() {
    for (int64_t column = 0; column < product.columns; column += lanes) {
      multiply_lying_columns<Rows>(product, column);
    }
  });
}

}  // namespace sprat::cpu::SPRAT_ISA
