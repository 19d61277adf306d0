// The transforms of F(4x4, 3x3) (arXiv:1509.09308), at the points 0, ±1, ±2 and infinity. A tile's
// result is Aᵀ [(G g Gᵀ) ⊙ (Bᵀ d B)] A. Each function of a line below is one of those matrices, and
// is applied down the columns and then along the rows, with a channel in each lane.
#pragma once

#include "sprat/backends/cpu/kernels/filter_products.h"

namespace sprat::cpu::SPRAT_ISA {

template <class T>
[[gnu::always_inline]] inline Register<T> plus_times(Register<T> x, T factor, Register<T> y) {
  return multiply_add(splat(factor), y, x);
}

/// G. Here and below, get(i) reads element i of the line, and put(i, value) takes a result.
template <class T, class Get, class Put>
[[gnu::always_inline]] inline void transform_filter_line(Get get, Put put) {
  const Register<T> g[] = {get(0), get(1), get(2)};
  const Register<T> ends = g[0] + g[2];
  const Register<T> weighted = plus_times<T>(g[0], 4, g[2]);
  put(0, g[0] * T{0.25});
  put(1, (ends + g[1]) * (T{-1} / 6));
  put(2, (ends - g[1]) * (T{-1} / 6));
  put(3, plus_times<T>(weighted, 2, g[1]) * (T{1} / 24));
  put(4, plus_times<T>(weighted, -2, g[1]) * (T{1} / 24));
  put(5, g[2]);
}

/// Bᵀ.
template <class T, class Get, class Put>
[[gnu::always_inline]] inline void transform_input_line(Get get, Put put) {
  const Register<T> d[] = {get(0), get(1), get(2), get(3), get(4), get(5)};
  const Register<T> even_at_one = plus_times<T>(d[4], -4, d[2]);
  const Register<T> odd_at_one = plus_times<T>(d[3], -4, d[1]);
  const Register<T> even_at_two = d[4] - d[2];
  const Register<T> odd_at_two = d[3] - d[1];
  put(0, plus_times<T>(even_at_two, 4, d[0] - d[2]));
  put(1, even_at_one + odd_at_one);
  put(2, even_at_one - odd_at_one);
  put(3, plus_times<T>(even_at_two, 2, odd_at_two));
  put(4, plus_times<T>(even_at_two, -2, odd_at_two));
  put(5, plus_times<T>(d[5] - d[3], -4, odd_at_two));
}

/// Aᵀ.
template <class T, class Get, class Put>
[[gnu::always_inline]] inline void restore_line(Get get, Put put) {
  const Register<T> m[] = {get(0), get(1), get(2), get(3), get(4), get(5)};
  const Register<T> even_at_one = m[1] + m[2];
  const Register<T> odd_at_one = m[1] - m[2];
  const Register<T> even_at_two = m[3] + m[4];
  const Register<T> odd_at_two = m[3] - m[4];
  put(0, m[0] + even_at_one + even_at_two);
  put(1, plus_times<T>(odd_at_one, 2, odd_at_two));
  put(2, plus_times<T>(even_at_one, 4, even_at_two));
  put(3, plus_times<T>(odd_at_one, 8, odd_at_two) + m[5]);
}

template <class T>
void transform_filters(const T* taps, int64_t count, T* points, int64_t point_step) {
  for (int64_t at = 0; at < count; at += lanes_of<T>) {
    Register<T> half[winograd_side][3];
    for (int x = 0; x < 3; ++x) {
      transform_filter_line<T>([&](int y) { return load(taps + (3 * y + x) * count + at); },
                               [&](int y, Register<T> value) { half[y][x] = value; });
    }
    for (int y = 0; y < winograd_side; ++y) {
      T* line = points + y * winograd_side * point_step + at;
      transform_filter_line<T>(
          [&](int x) { return half[y][x]; },
          [&](int x, Register<T> value) { store(line + x * point_step, value); });
    }
  }
}

template <class T>
void transform_tile(const T* const* pixels, int64_t channels, T* points, int64_t point_step) {
  for_each_register<T>(channels, [&](int64_t at, auto run) {
    Register<T> half[winograd_side][winograd_side];
    for (int x = 0; x < winograd_side; ++x) {
      transform_input_line<T>([&](int y) { return run.get(pixels[y * winograd_side + x] + at); },
                              [&](int y, Register<T> value) { half[y][x] = value; });
    }
    for (int y = 0; y < winograd_side; ++y) {
      T* line = points + y * winograd_side * point_step + at;
      transform_input_line<T>(
          [&](int x) { return half[y][x]; },
          [&](int x, Register<T> value) { run.put(line + x * point_step, value); });
    }
  });
}

template <class T>
void restore_tile(const T* points, int64_t point_step, int64_t filters, int64_t rows,
                  int64_t columns, int64_t width, const PixelTargets<T>& given) {
  const PixelTargets<T> out = given;  // a copy that the stores cannot alias
  for_each_register<T>(filters, [&](int64_t at, auto run) {
    Register<T> half[winograd_outputs][winograd_side];
    for (int x = 0; x < winograd_side; ++x) {
      restore_line<T>(
          [&](int y) { return run.get(points + (y * winograd_side + x) * point_step + at); },
          [&](int y, Register<T> value) { half[y][x] = value; });
    }
    for (int64_t y = 0; y < rows; ++y) {
      Register<T> line[winograd_outputs];
      restore_line<T>([&](int x) { return half[y][x]; },
                      [&](int x, Register<T> value) { line[x] = value; });
      for (int64_t x = 0; x < columns; ++x) put_sums(out, y * width + x, at, run, line[x]);
    }
  });
}

}  // namespace sprat::cpu::SPRAT_ISA
