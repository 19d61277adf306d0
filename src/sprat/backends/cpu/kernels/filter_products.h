// Products of pixels with filters: the inner loops of every convolution but Winograd's transforms.
#pragma once

#include "sprat/backends/cpu/kernels/image_kernels.h"
#include "sprat/backends/cpu/kernels/wide_floats.h"

namespace sprat::cpu::SPRAT_ISA {

/// A tile is a band of pixels by two registers of filters, and takes three quarters of them all.
inline constexpr int band_pixels = registers / 8 * 3;
template <class T>
inline constexpr int filter_strip = 2 * lanes_of<T>;

template <class T>
void pack_filters(const T* weight, int64_t channels, int64_t taps, T* strip) {
  const int64_t length = channels * taps;
  for (int first = 0; first < filter_strip<T>; first += lanes_of<T>) {
    const T* filters = weight + first * length;
    int64_t channel = 0;
    int64_t tap = 0;
    const auto next_row = [&] {
      T* row = strip + (tap * channels + channel) * filter_strip<T> + first;
      if (++tap == taps) tap = 0, ++channel;
      return row;
    };
    int64_t done = 0;
    if constexpr (sizeof(T) == sizeof(float)) {
      for (; done + lanes <= length; done += lanes) {
        Floats square[lanes];
        unrolled<lanes>([&](int i) {
          __builtin_prefetch(filters + i * length + done + 64, 0, 2);
          square[i] = load(filters + i * length + done);
        });
        transpose(square);
        unrolled<lanes>([&](int i) { store(next_row(), square[i]); });
      }
    }
    for (; done < length; ++done) {
      T* row = next_row();
      for (int i = 0; i < lanes_of<T>; ++i) row[i] = filters[i * length + done];
    }
  }
}

template <class T, class Run>
[[gnu::always_inline]] inline void put_sums(const PixelTargets<T>& out, int64_t pixel,
                                            int64_t filter, Run run, Register<T> sums) {
  if (out.bias != nullptr) sums += run.get(out.bias + filter);
  if (out.addend != nullptr) sums += run.get(out.addend + pixel * out.addend_stride + filter);
  run.put(out.start + pixel * out.stride + filter, rectified(out.rectifier, sums));
}

template <class T>
[[gnu::noinline]] void put_tile(const PixelTargets<T>& given, const T* sums, int64_t pixels,
                                int64_t filters) {
  const PixelTargets<T> out = given;  // a copy that the stores cannot alias
  for_each_register<T>(filters, [&](int64_t filter, auto run) {
    for (int64_t i = 0; i < pixels; ++i) {
      put_sums(out, i, filter, run, load(sums + i * filter_strip<T> + filter));
    }
  });
}

/// Asks for memory a little at each step of a product, so that it arrives while others compute.
struct Lookahead {
  const char* next;
  int64_t step;
};

/// The tile from `pixel` and `filter` on. `locate(pixel, tap)` gives the address of its channels.
template <int Rows, class T, class Locate>
[[gnu::noinline]] void multiply_filter_tile(const FilterProduct<T>& product, const Locate& locate,
                                            int64_t pixel, int64_t filter, Lookahead& lookahead) {
  const int64_t pixels = smaller(Rows, product.pixels - pixel);
  const int64_t filters = smaller(filter_strip<T>, product.filters - filter);
  const PixelTargets<T> out = product.out.from(pixel, filter);
  for (int64_t i = 0; i < pixels; ++i) {
    for (int at = 0; at < filter_strip<T>; at += line_bytes / sizeof(T)) {
      __builtin_prefetch(out.start + i * out.stride + at, 1);
      if (out.addend != nullptr) __builtin_prefetch(out.addend + i * out.addend_stride + at);
    }
  }

  const T* weights = product.strips + filter * product.taps * product.depth;
  const int64_t depth = product.depth;
  auto [ahead, ahead_step] = lookahead;
  Register<T> sums[2 * Rows];
#pragma GCC unroll 24
  for (Register<T>& sum : sums) sum = Register<T>{};
  for (int64_t tap = 0; tap < product.taps; ++tap) {
    const T* rows[Rows];
#pragma GCC unroll 12
    for (int i = 0; i < Rows; ++i) rows[i] = locate(pixel + smaller(i, pixels - 1), tap);
    for (int64_t k = 0; k < depth; ++k, weights += filter_strip<T>, ahead += ahead_step) {
      __builtin_prefetch(ahead, 0, 2);
      const Register<T> left = load(weights);
      const Register<T> right = load(weights + lanes_of<T>);
#pragma GCC unroll 12
      for (int i = 0; i < Rows; ++i) {
        const Register<T> value = splat(rows[i][k]);
        sums[2 * i] = multiply_add(value, left, sums[2 * i]);
        sums[2 * i + 1] = multiply_add(value, right, sums[2 * i + 1]);
      }
    }
  }
  lookahead.next = ahead;

  const auto for_each = [&](auto step) {
#pragma GCC unroll 24
    for (int i = 0; i < 2 * Rows; ++i) step(sums[i], i / 2, i % 2 * lanes_of<T>);
  };
  // Only the usual tile is finished in registers, which keeps the code small.
  if (pixels < Rows || filters < filter_strip<T> || out.rectifier > Rectifier::relu) {
    T tile[Rows * filter_strip<T>];
    for_each([&](auto& sum, int row, int at) { store(tile + row * filter_strip<T> + at, sum); });
    return put_tile(out, tile, pixels, filters);
  }
  if (out.bias != nullptr) for_each([&](auto& sum, int, int at) { sum += load(out.bias + at); });
  if (out.addend != nullptr) {
    for_each([&](auto& sum, int row, int at) {
      sum += load(out.addend + row * out.addend_stride + at);
    });
  }
  if (out.rectifier == Rectifier::relu) {
    for_each([](auto& sum, int, int) { sum = rectified(Rectifier::relu, sum); });
  }
  for_each([start = out.start, stride = out.stride](auto& sum, int row, int at) {
    store(start + row * stride + at, sum);
  });
}

/// All pixels meet one set of strips, which stays in the second-level cache, while the next set is
/// fetched.
template <class T, class Locate>
void multiply_filters(const FilterProduct<T>& product, const Locate& locate) {
  constexpr int64_t set_bytes = 64 << 10;
  constexpr int third = band_pixels / 3;
  const int64_t filter_size = product.taps * product.depth;
  const int64_t strips = set_bytes / (filter_size * 2 * int64_t{sizeof(Floats)});
  const int64_t set = larger<int64_t>(strips, 1) * filter_strip<T>;
  const int64_t bands = (product.pixels + band_pixels - 1) / band_pixels;
  for (int64_t first = 0; first < product.filters; first += set) {
    const int64_t end = smaller(first + set, product.filters);
    Lookahead lookahead = {reinterpret_cast<const char*>(product.strips + end * filter_size),
                           (2 * int64_t{sizeof(Floats)} + bands - 1) / bands};
    for (int64_t pixel = 0; pixel < product.pixels; pixel += band_pixels) {
      with_constant<3>((product.pixels - pixel + third - 1) / third, [&]<int Thirds>() {
        for (int64_t filter = first; filter < end; filter += filter_strip<T>) {
          multiply_filter_tile<Thirds * third>(product, locate, pixel, filter, lookahead);
        }
      });
    }
  }
}

template <class T>
void multiply_windows(const FilterProduct<T>& product, const EvenWindows<T>& windows) {
  multiply_filters(product, [windows](int64_t pixel, int64_t tap) {
    const int64_t row = windows.taps_across == 1 ? tap : tap / windows.taps_across;
    return windows.first + pixel * windows.pixel_step + row * windows.step_down +
           (tap - row * windows.taps_across) * windows.step_across;
  });
}

template <class T>
void multiply_taps(const FilterProduct<T>& product, const T* const* taps) {
  multiply_filters(product, [taps, count = product.taps](int64_t pixel, int64_t tap) {
    return taps[pixel * count + tap];
  });
}

template <class T>
void multiply_channels(const FilterProduct<T>& given, const EvenWindows<T>& windows) {
  constexpr int together = 4;
  const FilterProduct<T> product = given;
  const int64_t taps_down = product.taps / windows.taps_across;
  for (int64_t pixel = 0; pixel < product.pixels; pixel += together) {
    int64_t pixels[together];  // those past the end repeat the last
    unrolled<together>([&](int i) { pixels[i] = smaller(pixel + i, product.pixels - 1); });
    for_each_register<T>(product.filters, [&](int64_t channel, auto run) {
      Register<T> sums[together] = {};
      const T* weights = product.strips + channel;
      for (int64_t row = 0; row < taps_down; ++row) {
        const T* tap = windows.first + row * windows.step_down + channel;
        for (int64_t column = 0; column < windows.taps_across; ++column) {
          const Register<T> weight = run.get(weights);
          unrolled<together>([&](int i) {
            sums[i] = multiply_add(run.get(tap + pixels[i] * windows.pixel_step), weight, sums[i]);
          });
          weights += product.filters;
          tap += windows.step_across;
        }
      }
      unrolled<together>([&](int i) { put_sums(product.out, pixels[i], channel, run, sums[i]); });
    });
  }
}

template <class T>
void add_windows(const T* const* windows, const T* weights, int64_t terms, int64_t count, T* out) {
  constexpr int together = 4;
  constexpr int width = lanes_of<T>;
  int64_t first = 0;
  for (; first + together * width <= count; first += together * width) {
    Register<T> sums[together];
    unrolled<together>([&](int i) { sums[i] = load(out + first + i * width); });
    for (int64_t j = 0; j < terms; ++j) {
      unrolled<together>([&](int i) {
        sums[i] = multiply_add(splat(weights[j]), load(windows[j] + first + i * width), sums[i]);
      });
    }
    unrolled<together>([&](int i) { store(out + first + i * width, sums[i]); });
  }
  for_each_register<T>(count - first, [&](int64_t at, auto run) {
    Register<T> sum = run.get(out + first + at);
    for (int64_t j = 0; j < terms; ++j) {
      sum = multiply_add(splat(weights[j]), run.get(windows[j] + first + at), sum);
    }
    run.put(out + first + at, sum);
  });
}

template <class T>
void rectify(Rectifier rectifier, T shift, int64_t count, T* x) {
  for_each_register<T>(count, [&](int64_t at, auto run) {
    run.put(x + at, rectified(rectifier, run.get(x + at) + shift));
  });
}

}  // namespace sprat::cpu::SPRAT_ISA
