// The inner loop of every float product: weights, scores and weighted values.
#pragma once

#include "sprat/backends/cpu/simd/simd.h"

namespace sprat::cpu::SPRAT_ISA {

/// sums[row][v] += a[row * a_stride + k * a_step] * b(k, v), for k from 0 to `depth` in order. Each
/// sum is one chain of multiply-adds, so the shape of the tile changes no bits.
template <int Rows, int Vectors, class LoadB>
[[gnu::always_inline]] inline void add_outer_products(Floats (&sums)[Rows][Vectors], const float* a,
                                                      int64_t a_stride, int64_t depth, LoadB b,
                                                      int64_t a_step = 1) {
  for (int64_t k = 0; k < depth; ++k) {
    // The shorter side waits in registers while the longer one streams past it.
    if constexpr (Rows < Vectors) {
      Floats factors[Rows];
#pragma GCC unroll 16
      for (int row = 0; row < Rows; ++row) factors[row] = splat(a[row * a_stride + k * a_step]);
#pragma GCC unroll 16
      for (int v = 0; v < Vectors; ++v) {
        const Floats column = b(k, v);
#pragma GCC unroll 16
        for (int row = 0; row < Rows; ++row) {
          sums[row][v] = multiply_add(factors[row], column, sums[row][v]);
        }
      }
    } else {
      Floats columns[Vectors];
#pragma GCC unroll 16
      for (int v = 0; v < Vectors; ++v) columns[v] = b(k, v);
#pragma GCC unroll 16
      for (int row = 0; row < Rows; ++row) {
        const Floats factor = splat(a[row * a_stride + k * a_step]);
#pragma GCC unroll 16
        for (int v = 0; v < Vectors; ++v) {
          sums[row][v] = multiply_add(factor, columns[v], sums[row][v]);
        }
      }
    }
  }
}

}  // namespace sprat::cpu::SPRAT_ISA
