// Convolution by scalar-matrix multiplication (Ofir and Ben-Artzi, CVPR Workshops 2022). A block
// has one rectangle of some planes of the result, in its registers. For each channel and each
// column of the filters it copies one strip of the image, as wide as the rectangle, to shared
// memory. Each row of a filter then meets a shifted window of that strip, which is added, times one
// weight, to the filter's plane.
#include "sprat/backends/gpu/kernels/conv2d.h"
#include "sprat/backends/gpu/kernels/image_places.h"

namespace sprat::gpu {
namespace {

constexpr int scalar_warps = 4;
constexpr int warp_planes = 8;
constexpr int block_planes = scalar_warps * warp_planes;
constexpr int lane_pixels = 4;
constexpr int rectangle_pixels = lane_pixels * warp_lanes;
constexpr int strip_capacity = 2048;

struct ScalarCall : Conv2dCall {
  /// Of a whole rectangle.
  int rows;
  int columns;
  /// So many rows of a filter are served by one copy, which is all of them unless it is tall.
  int strip_taps;
  int rectangles_down;
  int rectangles_across;
  int plane_sets;
};

// A block's part of the result. The corner's channel is its first filter.
struct Rectangle {
  ImagePlace corner;
  int rows;
  int columns;
  int planes;
  int first_channel;
};

SPRAT_DEVICE Rectangle own_rectangle(const ScalarCall& call) {
  int rest = block_index();
  const auto take = [&](int count) {
    const int digit = rest % count;
    rest /= count;
    return digit;
  };
  const int plane = take(call.plane_sets) * block_planes;
  const int column = take(call.rectangles_across) * call.columns;
  const int row = take(call.rectangles_down) * call.rows;
  const int group = take(call.groups);
  return {{rest, group * call.group_filters + plane, row, column},
          lesser(call.rows, call.result.height - row),
          lesser(call.columns, call.result.width - column),
          lesser(block_planes, call.group_filters - plane),
          group * call.group_channels};
}

template <class T>
struct ScalarMatrixKernel : KernelDefaults {
  static constexpr int threads = scalar_warps * warp_lanes;
  struct Shared {
    T strip[strip_capacity];
  };
  using Planes = T[warp_planes][lane_pixels];

  // For `taps` rows of the filters, from that of `tap` on.
  SPRAT_DEVICE static void copy_strip(const ScalarCall& call, const Rectangle& own,
                                      const ImagePlace& tap, int taps, T* strip) {
    const int top = own.corner.row * call.down.stride + tap.row * call.down.dilation;
    const int height = (own.rows - 1) * call.down.stride + (taps - 1) * call.down.dilation + 1;
    SPRAT_KEEP_LOOP
    for (int i = thread_index(); i < height * own.columns; i += threads) {
      const ImagePlace from = {own.corner.item, own.first_channel + tap.channel,
                               call.down.source(top + i / own.columns),
                               call.across.source(own.corner.column + i % own.columns, tap.column)};
      strip[i] = from.row < 0 || from.column < 0 ? 0 : element_at<T>(call.x, from);
    }
  }

  SPRAT_DEVICE static void add_window(const T* window, const int (&offsets)[lane_pixels],
                                      const T* scalars, int64_t scalar_stride, int planes,
                                      Planes& sums) {
    T values[lane_pixels];
    SPRAT_UNROLL
    for (int i = 0; i < lane_pixels; ++i) values[i] = window[offsets[i]];
    SPRAT_UNROLL
    for (int plane = 0; plane < warp_planes; ++plane) {
      const T scalar = plane < planes ? scalars[plane * scalar_stride] : 0;
      SPRAT_UNROLL
      for (int i = 0; i < lane_pixels; ++i) sums[plane][i] += scalar * values[i];
    }
  }

  SPRAT_DEVICE static void write(const ScalarCall& call, const Rectangle& own, int first_filter,
                                 int planes, const Planes& sums) {
    SPRAT_UNROLL
    for (int i = 0; i < lane_pixels; ++i) {
      const int pixel = i * warp_lanes + lane_index();
      if (pixel >= own.rows * own.columns) continue;
      const int row = own.corner.row + pixel / own.columns;
      const int column = own.corner.column + pixel % own.columns;
      SPRAT_UNROLL
      for (int plane = 0; plane < warp_planes; ++plane) {
        if (plane >= planes) continue;
        const ImagePlace at = {own.corner.item, first_filter + plane, row, column};
        element_at<T>(call.result, at) = finished(call.epilogue, at, sums[plane][i]);
      }
    }
  }

  SPRAT_DEVICE static void run(const ScalarCall& call, Shared& shared) {
    const Rectangle own = own_rectangle(call);
    const int first_filter = own.corner.channel + warp_index() * warp_planes;
    const int planes = own.planes - warp_index() * warp_planes;
    int offsets[lane_pixels];
    SPRAT_UNROLL
    for (int i = 0; i < lane_pixels; ++i) {
      const int pixel = lesser(i * warp_lanes + lane_index(), own.rows * own.columns - 1);
      offsets[i] = pixel / own.columns * call.down.stride * own.columns + pixel % own.columns;
    }
    Planes sums = {};
    SPRAT_KEEP_LOOP
    for (int strip = 0; strip < call.group_channels * call.weight.width; ++strip) {
      ImagePlace tap = {first_filter, strip / call.weight.width, 0, strip % call.weight.width};
      SPRAT_KEEP_LOOP
      while (tap.row < call.weight.height) {
        const int taps = lesser(call.strip_taps, call.weight.height - tap.row);
        barrier();  // the last strip may still be being read
        copy_strip(call, own, tap, taps, shared.strip);
        barrier();
        SPRAT_KEEP_LOOP
        for (int shift = 0; shift < taps; ++shift, ++tap.row) {
          if (planes <= 0) continue;
          add_window(shared.strip + shift * call.down.dilation * own.columns, offsets,
                     &element_at<T>(call.weight, tap), call.weight.item_stride, planes, sums);
        }
      }
    }
    write(call, own, first_filter, planes, sums);
  }
};

}  // namespace

void convolve_by_scalars(const Queue& queue, const Conv2dCall& call) {
  const auto count = [](int size, int each) { return static_cast<int>(blocks_for(size, each)); };
  const int rectangles_across = count(call.result.width, rectangle_pixels);
  const int columns = count(call.result.width, rectangles_across);
  // The rectangle's own rows take at most half of a strip, and the filter's the rest.
  const int spare_rows = strip_capacity / columns - 1;
  const int rows = lesser(rectangle_pixels / columns, spare_rows / 2 / call.down.stride + 1);
  const ScalarCall cut = {call,
                          rows,
                          columns,
                          (spare_rows - (rows - 1) * call.down.stride) / call.down.dilation + 1,
                          count(call.result.height, rows),
                          rectangles_across,
                          count(call.group_filters, block_planes)};
  const int64_t blocks = int64_t{call.result.items} * call.groups * cut.rectangles_down *
                         cut.rectangles_across * cut.plane_sets;
  launch_for_type<ScalarMatrixKernel>(queue, call.x.is_f64, blocks, cut);
}

}  // namespace sprat::gpu
