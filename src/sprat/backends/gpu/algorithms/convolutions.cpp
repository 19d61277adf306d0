#include <algorithm>

#include "sprat/backends/gpu/algorithms/image_operands.h"
#include "sprat/base/sizes.h"
#include "sprat/ops/convolution_backward.h"

namespace sprat::gpu {
namespace {

using Conv2dLauncher = void (*)(const Queue&, const Conv2dCall&);

Conv2dCall conv2d_call(const ops::ConvShape& shape, const Tensor& x, const Tensor& weight,
                       const Tensor& result) {
  kernel_int(shape.items * shape.down.padded_size() * shape.across.padded_size());
  kernel_int(std::max(shape.group_channels(), shape.group_filters()) * shape.taps());
  return {.x = images_view(x),
          .weight = images_view(weight),
          .result = images_view(result),
          .down = conv_axis(shape.down),
          .across = conv_axis(shape.across),
          .groups = kernel_int(shape.groups),
          .group_channels = kernel_int(shape.group_channels()),
          .group_filters = kernel_int(shape.group_filters())};
}

template <Conv2dLauncher convolve>
void run_conv2d(const ops::Conv2d& op, Inputs in, Outputs out, const Queue& queue) {
  const Tensor result = op.images(out);
  Conv2dCall call = conv2d_call(op.shape(in), in[op.x].tensor(), in[op.weight].tensor(), result);
  call.epilogue = conv_epilogue(op, in, result.shape());
  convolve(queue, call);
}

template <Conv2dLauncher differentiate>
void run_input_gradient(const ops::ConvInputGradient& op, Inputs in, Outputs out,
                        const Queue& queue) {
  const ops::ConvShape shape = op.shape(in);
  Conv2dCall call = conv2d_call(shape, out[0], in[op.factor].tensor(), in[op.upstream].tensor());
  if (op.conv.padding_mode == ops::PaddingMode::zeros) return differentiate(queue, call);

  // Other padding repeats elements, so the padded images' gradient is found, and then folded.
  const Tensor padded = new_padded(out[0], shape);
  const PaddingCall padding = {call.x, images_view(padded), call.down, call.across};
  call.x = padding.padded;
  for (Conv2dAxis* axis : {&call.down, &call.across}) {
    *axis = {.size = axis->padded_size(), .stride = axis->stride, .dilation = axis->dilation};
  }
  differentiate(queue, call);
  fold_padding(queue, padding);
}

// The weights alone are often too few to fill a card, so the pixels are divided too. How they are
// follows from the shapes, and the parts are added in order.
template <Conv2dLauncher differentiate>
void run_weight_gradient(const ops::ConvWeightGradient& op, Inputs in, Outputs out,
                         const Queue& queue) {
  constexpr int64_t wanted_sums = int64_t{1024} * conv_tile_side * conv_tile_side;
  constexpr int64_t most_parts = 1024;
  constexpr int64_t fewest_pixels = 256;
  const ops::ConvShape shape = op.shape(in);
  const Tensor& gradient = out[0];
  Conv2dCall call = conv2d_call(shape, in[op.factor].tensor(), gradient, in[op.upstream].tensor());
  const int64_t pixels = shape.items * shape.pixels();
  const int64_t parts = std::min(ceil_div(wanted_sums, gradient.shape().count()), most_parts);
  call.part_pixels = kernel_int(std::max(ceil_div(pixels, parts), fewest_pixels));
  if (pixels <= call.part_pixels) return differentiate(queue, call);

  call.parts = kernel_int(ceil_div(pixels, call.part_pixels));
  const Tensor sums(gradient.type(), gradient.shape().with_rows(call.parts * shape.filters),
                    gradient.device());
  call.weight = images_view(sums);
  differentiate(queue, call);
  sum_parts(queue, {call.weight, images_view(gradient)});
}

// A tile has a row for each of a group's filters or channels, and with few it is mostly idle.
template <class Op>
void add_tiled_conv(Algorithms& all, void (*run)(const Op&, Inputs, Outputs, const Queue&),
                    int64_t (ops::ConvShape::*rows)() const) {
  all.push_back(image_algorithm("implicit_gemm", run));
  all.back().suits = [rows](const Operator& op, Inputs in) {
    return (static_cast<const Op&>(op).shape(in).*rows)() >= conv_tile_side / 8;
  };
}

}  // namespace

void add_convolutions(Algorithms& all) {
  all.push_back(image_algorithm("smm", run_conv2d<convolve_by_scalars>));
  all.push_back(image_algorithm("direct", run_conv2d<convolve_directly>));
  all.push_back(image_algorithm("direct", run_input_gradient<input_gradient_directly>));
  all.push_back(image_algorithm("direct", run_weight_gradient<weight_gradient_directly>));
  add_tiled_conv(all, run_conv2d<convolve_in_tiles>, &ops::ConvShape::group_filters);
  add_tiled_conv(all, run_input_gradient<input_gradient_in_tiles>, &ops::ConvShape::group_channels);
  add_tiled_conv(all, run_weight_gradient<weight_gradient_in_tiles>,
                 &ops::ConvShape::group_filters);
}

}  // namespace sprat::gpu
