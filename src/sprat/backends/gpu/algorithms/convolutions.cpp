#include "sprat/backends/gpu/algorithms/convolutions.h"

#include <algorithm>

#include "sprat/base/sizes.h"

namespace sprat::gpu {
namespace {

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

}  // namespace

void run_convolution(const ops::Conv2d& op, Inputs in, Outputs out, const Queue& queue,
                     Conv2dLauncher convolve) {
  const Tensor result = op.images(out);
  Conv2dCall call = conv2d_call(op.shape(in), in[op.x].tensor(), in[op.weight].tensor(), result);
  call.epilogue = conv_epilogue(op, in, result.shape());
  convolve(queue, call);
}

void run_convolution(const ops::ConvInputGradient& op, Inputs in, Outputs out, const Queue& queue,
                     Conv2dLauncher differentiate) {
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
void run_convolution(const ops::ConvWeightGradient& op, Inputs in, Outputs out, const Queue& queue,
                     Conv2dLauncher differentiate) {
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

void add_convolutions(Algorithms& all) {
  all.push_back(conv_algorithm<ops::Conv2d, convolve_directly>("direct"));
  all.push_back(conv_algorithm<ops::ConvInputGradient, input_gradient_directly>("direct"));
  all.push_back(conv_algorithm<ops::ConvWeightGradient, weight_gradient_directly>("direct"));
}

}  // namespace sprat::gpu
