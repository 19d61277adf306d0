// The plain loops of a convolution and of its gradients, with a thread for each sum.
#include "sprat/backends/gpu/kernels/conv2d.h"
#include "sprat/backends/gpu/kernels/image_places.h"

namespace sprat::gpu {
namespace {

template <class T>
SPRAT_DEVICE T strided_dot(const T* a, int64_t a_stride, const T* b, int64_t b_stride, int count) {
  T sum = 0;
  for (int i = 0; i < count; ++i) sum += a[i * a_stride] * b[i * b_stride];
  return sum;
}

template <class T>
struct DirectResult {
  SPRAT_DEVICE static void run(const Conv2dCall& call, const ImagePlace& at) {
    const int first_channel = at.channel / call.group_filters * call.group_channels;
    T sum = 0;
    SPRAT_KEEP_LOOP
    for (int i = 0; i < call.weight.height; ++i) {
      const int row = call.down.source(at.row, i);
      SPRAT_KEEP_LOOP
      for (int j = 0; j < call.weight.width && row >= 0; ++j) {
        const int column = call.across.source(at.column, j);
        if (column < 0) continue;
        sum +=
            strided_dot(&element_at<T>(call.x, {at.item, first_channel, row, column}),
                        call.x.channel_stride, &element_at<T>(call.weight, {at.channel, 0, i, j}),
                        call.weight.channel_stride, call.group_channels);
      }
    }
    element_at<T>(call.result, at) = finished(call.epilogue, at, sum);
  }
};

template <class T>
struct DirectInputGradient {
  SPRAT_DEVICE static void run(const Conv2dCall& call, const ImagePlace& at) {
    const int first_filter = at.channel / call.group_channels * call.group_filters;
    const int channel = at.channel % call.group_channels;
    T sum = 0;
    SPRAT_KEEP_LOOP
    for (int i = 0; i < call.weight.height; ++i) {
      const int row = call.down.output_meeting(at.row, i);
      if (row < 0 || row >= call.result.height) continue;
      SPRAT_KEEP_LOOP
      for (int j = 0; j < call.weight.width; ++j) {
        const int column = call.across.output_meeting(at.column, j);
        if (column < 0 || column >= call.result.width) continue;
        sum += strided_dot(&element_at<T>(call.result, {at.item, first_filter, row, column}),
                           call.result.channel_stride,
                           &element_at<T>(call.weight, {first_filter, channel, i, j}),
                           call.weight.item_stride, call.group_filters);
      }
    }
    element_at<T>(call.x, at) = sum;
  }
};

template <class T>
struct DirectWeightGradient {
  SPRAT_DEVICE static void run(const Conv2dCall& call, const ImagePlace& tap) {
    const Images& upstream = call.result;
    const int filter = tap.item % upstream.channels;
    const int channel = filter / call.group_filters * call.group_channels + tap.channel;
    const int first = tap.item / upstream.channels * call.part_pixels;
    const int end =
        lesser(first + call.part_pixels, upstream.items * upstream.height * upstream.width);
    T sum = 0;
    SPRAT_KEEP_LOOP
    for (int line = first / upstream.width; line * upstream.width < end; ++line) {
      ImagePlace at = {line / upstream.height, filter, line % upstream.height,
                       greater(first - line * upstream.width, 0)};
      const int row = call.down.source(at.row, tap.row);
      if (row < 0) continue;
      for (; at.column < lesser(upstream.width, end - line * upstream.width); ++at.column) {
        const int column = call.across.source(at.column, tap.column);
        if (column < 0) continue;
        sum += element_at<T>(upstream, at) * element_at<T>(call.x, {at.item, channel, row, column});
      }
    }
    element_at<T>(call.weight, tap) = sum;
  }
};

template <class T>
struct SumOfParts {
  SPRAT_DEVICE static void run(const PartsCall& call, const ImagePlace& at) {
    T sum = 0;
    for (ImagePlace from = at; from.item < call.parts.items; from.item += call.sum.items) {
      sum += element_at<T>(call.parts, from);
    }
    element_at<T>(call.sum, at) = sum;
  }
};

}  // namespace

void convolve_directly(const Queue& queue, const Conv2dCall& call) {
  launch_places<DirectResult>(queue, call.result, call);
}

void input_gradient_directly(const Queue& queue, const Conv2dCall& call) {
  launch_places<DirectInputGradient>(queue, call.x, call);
}

void weight_gradient_directly(const Queue& queue, const Conv2dCall& call) {
  launch_places<DirectWeightGradient>(queue, call.weight, call);
}

void sum_parts(const Queue& queue, const PartsCall& call) {
  launch_places<SumOfParts>(queue, call.sum, call);
}

}  // namespace sprat::gpu
