// Light work on pixels whose channels lie side by side.
#pragma once

#include "sprat/backends/cpu/kernels/filter_products.h"

namespace sprat::cpu::SPRAT_ISA {

template <class T>
void pool_window(const PoolWindow<T>& given, T* out) {
  const PoolWindow<T> window = given;  // a copy that the stores cannot alias
  const auto reduce_window = [&](auto combine) {
    for_each_register<T>(window.channels, [&](int64_t at, auto run) {
      Register<T> so_far = splat(window.takes_largest ? -static_cast<T>(infinity) : T{});
      for (int64_t y = 0; y < window.rows; ++y) {
        const T* row = window.first + y * window.row_step + at;
        for (int64_t x = 0; x < window.columns; ++x) {
          so_far = combine(so_far, run.get(row + x * window.column_step));
        }
      }
      run.put(out + at, window.takes_largest ? so_far : so_far / window.divisor);
    });
  };
  if (!window.takes_largest) return reduce_window([](auto sum, auto next) { return sum + next; });
  reduce_window([](auto most, auto next) {
    // NOLINTNEXTLINE(misc-redundant-expression): only a NaN differs from itself
    return ((next > most) | (next != next)) ? next : most;
  });
}

template <class T>
void scale_pixels(const T* x, int64_t x_stride, const T* scale, int64_t pixels, int64_t channels,
                  const PixelTargets<T>& given) {
  const PixelTargets<T> out = given;
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    for_each_register<T>(channels, [&](int64_t at, auto run) {
      const Register<T> value = run.get(x + pixel * x_stride + at);
      put_sums(out, pixel, at, run, scale != nullptr ? value * run.get(scale + at) : value);
    });
  }
}

}  // namespace sprat::cpu::SPRAT_ISA
