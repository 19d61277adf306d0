// The plain loops over a padded image, a row of the result at a time. `direct` keeps a few pixels
// by a strip of filters in registers, and `depthwise` a few pixels by some channels.
#include <algorithm>

#include "sprat/backends/cpu/images/conv_call.h"
#include "sprat/backends/cpu/images/image_algorithms.h"
#include "sprat/base/thread_pool.h"

namespace sprat::cpu {
namespace {

// Of one row of the result, counted through all items.
template <class T>
EvenWindows<T> windows_of_row(const Tensor& images, const ops::ConvShape& shape, int64_t row) {
  const int64_t step = pixel_step(images);
  const int64_t row_step = step * images.shape()[3];
  const int64_t height = shape.down.outputs();
  return {.first = images.data<T>() + row / height * images.stride(0) +
                   row % height * shape.down.stride * row_step,
          .pixel_step = shape.across.stride * step,
          .taps_across = shape.across.taps,
          .step_across = shape.across.dilation * step,
          .step_down = shape.down.dilation * row_step};
}

template <class T>
void convolve_directly(const ConvCall<T>& call) {
  const ops::ConvShape& shape = call.shape;
  const Tensor images = padded(call.set, call.x, shape);
  const Tensor strips = call.strips();
  const int64_t width = shape.across.outputs();
  call.for_each_block(width, shape.group_channels(), [&](const ConvBlock& block) {
    call.for_each_product(strips, block, [&](const FilterProduct<T>& whole) {
      for (int64_t done = 0; done < block.pixels; done += width) {
        FilterProduct<T> row = whole;
        row.pixels = width;
        row.out = whole.out.from(done, 0);
        EvenWindows<T> windows =
            windows_of_row<T>(images, shape, (block.first_pixel + done) / width);
        windows.first += block.group * shape.group_channels();
        if (windows.step_across == row.depth) {  // a row of a window is one run
          row.taps = shape.down.taps;
          row.depth *= std::exchange(windows.taps_across, 1);
        }
        call.kernels.multiply_windows(row, windows);
      }
    });
  });
}

// With each channel repeated for each of its filters.
template <class T>
Tensor channel_for_each_filter(const ConvCall<T>& call) {
  const int64_t repeats = call.shape.group_filters();
  if (repeats == 1) return call.x;
  const Shape& shape = call.x.shape();
  Tensor all = new_interleaved(call.x.type(), shape.with_size(1, call.shape.filters));
  for (int64_t c = 0; c < shape[1]; ++c) {
    copy_images(call.set, call.x.narrowed(1, c, 1).expanded(shape.with_size(1, repeats)),
                all.narrowed(1, c * repeats, repeats));
  }
  return all;
}

template <class T>
void convolve_depthwise(const ConvCall<T>& call) {
  const ops::ConvShape& shape = call.shape;
  const Tensor images = padded(call.set, channel_for_each_filter(call), shape);
  const Tensor weights = call.filters_as("taps", [&] {
    Tensor all = call.new_filters(shape.taps() * shape.filters);
    const Shape by_tap = {1, shape.down.taps, shape.across.taps, shape.filters};
    copy_images(call.set, call.weight.transposed(0, 1), ops::channels_first(all.reshaped(by_tap)));
    return all;
  });
  const int64_t width = shape.across.outputs();
  const int64_t run = std::min(width, 4 * rows_per_task(4 * shape.filters));
  const int64_t runs = ceil_div(width, run);
  const auto convolve_runs = [&](int64_t first, int64_t end) {
    for (int64_t index = first; index < end; ++index) {
      const int64_t column = index % runs * run;
      EvenWindows<T> windows = windows_of_row<T>(images, shape, index / runs);
      windows.first += column * windows.pixel_step;
      call.kernels.multiply_channels(
          {weights.data<T>(), std::min(run, width - column), shape.filters, shape.taps(), 1,
           call.targets(index / runs * width + column, 0)},
          windows);
    }
  };
  parallel_ranges(shape.items * shape.down.outputs() * runs, rows_per_task(run * shape.filters),
                  convolve_runs);
}

}  // namespace

Algorithm direct_conv(const InstructionSet& set) {
  Algorithm algorithm =
      conv_algorithm(set, "direct", [](const auto& call) { convolve_directly(call); });
  // With few channels, as in a first layer, it alone has long inner loops.
  algorithm.suits = [](const Operator& op, Inputs in) {
    const ops::ConvShape shape = conv_shape_of(op, in);
    return shape.channels < 16 && shape.taps() > 1 && shape.down.outputs() > 1;
  };
  return algorithm;
}

Algorithm depthwise_conv(const InstructionSet& set) {
  Algorithm algorithm =
      conv_algorithm(set, "depthwise", [](const auto& call) { convolve_depthwise(call); });
  algorithm.objection = [](const Operator& op, Inputs in) {
    const bool fits = conv_shape_of(op, in).group_channels() == 1;
    return fits ? Objection() : "it needs as many groups as channels";
  };
  algorithm.suits = [](const Operator& op, Inputs in) {
    return conv_shape_of(op, in).group_filters() < 8;
  };
  return algorithm;
}

}  // namespace sprat::cpu
