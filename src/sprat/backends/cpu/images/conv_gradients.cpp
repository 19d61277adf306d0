// The gradients of Conv2d. That of x is itself a convolution, so it gets whichever algorithm suits
// that. That of the weight is the product of upstream with the matrix of windows.
#include <algorithm>
#include <cstring>

#include "sprat/backends/cpu/images/image_algorithms.h"
#include "sprat/backends/cpu/images/layouts.h"
#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/call.h"
#include "sprat/ops/convolution_backward.h"

namespace sprat::cpu {
namespace {

// Turned half round, with the channels and the filters of each group exchanged.
template <class T>
Tensor reversed_filters(const Tensor& weight, const ops::ConvShape& shape) {
  const int64_t filters = shape.group_filters();
  Tensor all(weight.type(), {shape.channels, filters, shape.down.taps, shape.across.taps});
  parallel_for(shape.channels, [&](int64_t channel) {
    T* target = all.data<T>() + channel * filters * shape.taps();
    const T* first = weight.data<T>() +
                     channel / shape.group_channels() * filters * weight.stride(0) +
                     channel % shape.group_channels() * weight.stride(1);
    for (int64_t filter = 0; filter < filters; ++filter, first += weight.stride(0)) {
      for (int64_t y = shape.down.taps; y-- > 0;) {
        for (int64_t x = shape.across.taps; x-- > 0;) {
          *target++ = first[y * weight.stride(2) + x * weight.stride(3)];
        }
      }
    }
  });
  return all;
}

int64_t spread_size(const ops::ConvAxis& axis) { return (axis.outputs() - 1) * axis.stride + 1; }

// With zeros between the pixels, so that each lies where its window began.
Tensor spread_out(const InstructionSet& set, const Tensor& upstream, const ops::ConvShape& shape) {
  if (shape.down.stride == 1 && shape.across.stride == 1) return upstream;
  Tensor all = new_interleaved(
      upstream.type(),
      {shape.items, shape.filters, spread_size(shape.down), spread_size(shape.across)});
  std::memset(all.data<void>(), 0, all.bytes());
  copy_images(set, upstream,
              Tensor::borrow(all.data<void>(), all.type(), upstream.shape(),
                             {all.stride(0), 1, all.stride(2) * shape.down.stride,
                              all.stride(3) * shape.across.stride}));
  return all;
}

// Gives the gradient of the image with its padding, or without.
ops::Sliding reversed_sliding(const ops::ConvAxis& axis, bool with_padding) {
  return {.dilation = axis.dilation,
          .before = static_cast<int32_t>(axis.span() - 1 - (with_padding ? 0 : axis.before)),
          .after = static_cast<int32_t>(axis.padded_size() - spread_size(axis) -
                                        (with_padding ? 0 : axis.after))};
}

// Adds the gradient of each place of the padded image to that of the pixel which it shows.
template <class T>
void fold_padding(const Tensor& padded_sums, const ops::ConvShape& shape, const Tensor& result) {
  const int64_t pixels = shape.down.size * shape.across.size;
  parallel_for(shape.items * shape.channels, [&](int64_t plane) {
    T* sums = result.data<T>() + plane * pixels;
    std::fill_n(sums, pixels, T{});
    const T* next = padded_sums.data<T>() + plane * padded_sums.stride(1);
    for (int64_t y = 0; y < shape.down.padded_size(); ++y) {
      const int64_t row = shape.down.source(y);
      for (int64_t x = 0; x < shape.across.padded_size(); ++x, ++next) {
        const int64_t column = shape.across.source(x);
        if (row >= 0 && column >= 0) sums[row * shape.across.size + column] += *next;
      }
    }
  });
}

template <class T>
void differentiate_input(const InstructionSet& set, const ops::ConvInputGradient& op, Inputs in,
                         Outputs out) {
  const ops::ConvShape shape = op.shape(in);
  const auto can_skip_padding = [](const ops::ConvAxis& axis) {
    const ops::Sliding plain = reversed_sliding(axis, false);
    return axis.mode == ops::PaddingMode::zeros && plain.before >= 0 && plain.after >= 0;
  };
  const bool folds = !can_skip_padding(shape.down) || !can_skip_padding(shape.across);
  const ops::Conv2d reverse(
      {reversed_sliding(shape.down, folds), reversed_sliding(shape.across, folds), op.conv.groups},
      {.channels_last = !folds});
  const Tensor sums = call(reverse, {spread_out(set, in[op.upstream].tensor(), shape),
                                     reversed_filters<T>(in[op.factor].tensor(), shape),
                                     {},
                                     {}})[0];
  if (folds) return fold_padding<T>(sums, shape, out[0]);
  copy_images(set, ops::channels_first(sums), out[0]);
}

// Some elements of each filter of a group. Their columns of the matrix of windows are gathered as a
// strip, a few rows of the result at a time, and meet the planes of upstream.
template <class T>
void sum_filter_strip(const WideKernels<T>& kernels, const ops::ConvShape& shape,
                      const Tensor& images, const Tensor& planes, int64_t group, int64_t first,
                      T* result) {
  const int64_t size = shape.group_channels() * shape.taps();
  const int64_t step = pixel_step(images);
  const int64_t row_step = step * images.shape()[3];
  std::vector<int64_t> offsets(kernels.strip_width);  // those past the end repeat the last
  for (int64_t next = first; int64_t& offset : offsets) {
    const int64_t i = std::min(next++, size - 1);
    offset = group * shape.group_channels() + i / shape.taps() +
             i % shape.taps() / shape.across.taps * shape.down.dilation * row_step +
             i % shape.across.taps * shape.across.dilation * step;
  }

  constexpr int64_t run = 256;
  const Scratch<T> strip(run * kernels.strip_width);
  const int64_t width = shape.across.outputs();
  PixelTargets<T> sums = {result + group * shape.group_filters() * size + first, size};
  for (int64_t item = 0; item < shape.items; ++item) {
    for (int64_t start = 0; start < shape.pixels(); start += run) {
      const int64_t count = std::min(run, shape.pixels() - start);
      T* target = strip.get();
      for (int64_t pixel = start; pixel < start + count; ++pixel) {
        const T* window = images.data<T>() + item * images.stride(0) +
                          pixel / width * shape.down.stride * row_step +
                          pixel % width * shape.across.stride * step;
        for (const int64_t offset : offsets) *target++ = window[offset];
      }
      const int64_t plane = item * shape.filters + group * shape.group_filters();
      kernels.multiply_windows(
          {strip.get(), shape.group_filters(), std::min<int64_t>(kernels.strip_width, size - first),
           1, count, sums},
          {planes.data<T>() + plane * shape.pixels() + start, shape.pixels()});
      sums.addend = sums.start;
      sums.addend_stride = size;
    }
  }
}

template <class T>
void differentiate_weight(const InstructionSet& set, const ops::ConvWeightGradient& op, Inputs in,
                          Outputs out) {
  const ops::ConvShape shape = op.shape(in);
  if (shape.items == 0) return void(std::memset(out[0].data<T>(), 0, out[0].bytes()));
  const Tensor images = padded(set, in[op.factor].tensor(), shape);
  Tensor planes = in[op.upstream].tensor();
  if (!planes.contiguous()) {
    planes = Tensor(planes.type(), planes.shape());
    copy_images(set, in[op.upstream].tensor(), planes);
  }
  const WideKernels<T>& kernels = image_kernels<T>(set);
  const int64_t strips = ceil_div(shape.group_channels() * shape.taps(), kernels.strip_width);
  parallel_for(shape.groups * strips, [&](int64_t task) {
    sum_filter_strip(kernels, shape, images, planes, task / strips,
                     task % strips * kernels.strip_width, out[0].data<T>());
  });
}

}  // namespace

Algorithm transposed_conv_input_gradient(const InstructionSet& set) {
  return image_algorithm(set, "transposed", differentiate_input<float>,
                         differentiate_input<double>);
}

Algorithm gemm_conv_weight_gradient(const InstructionSet& set) {
  return image_algorithm(set, "gemm", differentiate_weight<float>, differentiate_weight<double>);
}

}  // namespace sprat::cpu
