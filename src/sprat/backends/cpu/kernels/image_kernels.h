// The kernels of convolution and pooling, for f32 and for f64. The rules of kernels.h hold here
// too.
//
// A pixel's channels lie side by side. Filters are packed in strips, each [taps][channels]
// [strip_width], so a tile of a few pixels by one strip is a chain of multiply-adds in registers.
#pragma once

#include <cstdint>

#include "sprat/ops/rectifier.h"

namespace sprat::cpu {

/// Where the sums of some pixels go, as rectifier(sum + bias + addend). Both may be null.
template <class T>
struct PixelTargets {
  T* start;
  int64_t stride;
  const T* bias = nullptr;
  const T* addend = nullptr;
  int64_t addend_stride = 0;
  Rectifier rectifier = Rectifier::none;

  [[gnu::always_inline]] PixelTargets from(int64_t pixel, int64_t filter) const {
    return {start + pixel * stride + filter,
            stride,
            bias != nullptr ? bias + filter : nullptr,
            addend != nullptr ? addend + pixel * addend_stride + filter : nullptr,
            addend_stride,
            rectifier};
  }
};

/// For each pixel and filter, the sum over all taps of `depth` products, in order.
template <class T>
struct FilterProduct {
  const T* strips;
  int64_t pixels;
  int64_t filters;
  int64_t taps;
  int64_t depth;
  PixelTargets<T> out;
};

/// Windows that lie at equal steps in memory. With one tap, they are the rows of a matrix.
template <class T>
struct EvenWindows {
  const T* first;
  int64_t pixel_step;
  int64_t taps_across = 1;
  int64_t step_across = 0;
  int64_t step_down = 0;
};

template <class T>
struct PoolWindow {
  const T* first;
  int64_t rows;
  int64_t columns;
  int64_t row_step;
  int64_t column_step;
  int64_t channels;
  bool takes_largest;
  T divisor;  ///< of the sum, otherwise
};

/// Winograd's F(4x4, 3x3) makes 4 by 4 outputs from 6 by 6 inputs, with 36 products a channel.
inline constexpr int winograd_outputs = 4;
inline constexpr int winograd_side = 6;
inline constexpr int winograd_points = winograd_side * winograd_side;

template <class T>
struct WideKernels {
  int strip_width;
  /// Products are fastest on multiples of so many pixels.
  int band_pixels;

  /// Makes a whole strip of a contiguous weight [strip_width][channels][taps].
  void (*pack_filters)(const T* weight, int64_t channels, int64_t taps, T* strip);

  void (*multiply_windows)(const FilterProduct<T>&, const EvenWindows<T>&);
  /// `taps` is [pixels][taps], and says where each one's channels are.
  void (*multiply_taps)(const FilterProduct<T>&, const T* const* taps);
  /// Filter i meets channel i alone. The "strips" are one matrix [taps][filters].
  void (*multiply_channels)(const FilterProduct<T>&, const EvenWindows<T>&);

  /// out += Σⱼ weights[j] * windows[j], for `count` elements.
  void (*add_windows)(const T* const* windows, const T* weights, int64_t terms, int64_t count,
                      T* out);
  /// x = rectifier(x + shift).
  void (*rectify)(Rectifier, T shift, int64_t count, T* x);

  void (*pool)(const PoolWindow<T>&, T* out);
  /// Takes x * scale, or x if that is null, for the sums.
  void (*scale_pixels)(const T* x, int64_t x_stride, const T* scale, int64_t pixels,
                       int64_t channels, const PixelTargets<T>&);

  /// These two write each of the 36 points `point_step` after the last. The first reads 9 taps of
  /// `count` elements each, a multiple of the strip's width.
  void (*transform_filters)(const T* taps, int64_t count, T* points, int64_t point_step);
  void (*transform_tile)(const T* const* pixels, int64_t channels, T* points, int64_t point_step);
  /// Writes the first `rows` by `columns` pixels of a tile, in an image of that `width`.
  void (*restore_tile)(const T* points, int64_t point_step, int64_t filters, int64_t rows,
                       int64_t columns, int64_t width, const PixelTargets<T>&);
};

struct ImageKernels {
  WideKernels<float> singles;
  WideKernels<double> doubles;
};

}  // namespace sprat::cpu
