#include "sprat/backends/gpu/algorithms/image_operands.h"

namespace sprat::gpu {
namespace {

constexpr Padding padding_of(ops::PaddingMode mode) { return static_cast<Padding>(mode); }

static_assert(padding_of(ops::PaddingMode::reflect) == Padding::reflect &&
              padding_of(ops::PaddingMode::replicate) == Padding::replicate &&
              padding_of(ops::PaddingMode::circular) == Padding::circular);

}  // namespace

Images images_view(const Tensor& images) {
  if (!images.defined()) return {};
  const Shape& shape = images.shape();
  return {.data = images.data<void>(),
          .is_f64 = images.type() == DType::f64,
          .items = kernel_int(shape[0]),
          .channels = kernel_int(shape[1]),
          .height = kernel_int(shape[2]),
          .width = kernel_int(shape[3]),
          .item_stride = images.stride(0),
          .channel_stride = images.stride(1),
          .row_stride = images.stride(2),
          .column_stride = images.stride(3)};
}

Images images_view(const Operand& input) {
  return input.present() ? images_view(input.tensor()) : Images{};
}

Images channels_view(const Operand& input, const Shape& images) {
  if (!input.present()) return {};
  const Tensor repeated = input.tensor().expanded({images[2], images[3], images[0], images[1]});
  return images_view(repeated.transposed(0, 2).transposed(1, 3));
}

Conv2dAxis conv_axis(const ops::ConvAxis& axis) {
  kernel_int(axis.padded_size());
  return {kernel_int(axis.size), axis.stride, axis.dilation,
          axis.before,           axis.after,  padding_of(axis.mode)};
}

ImageEpilogue conv_epilogue(const ops::Conv2d& op, Inputs in, const Shape& result) {
  return {channels_view(in[op.bias], result), images_view(in[op.addend]), op.options.rectifier};
}

Tensor new_padded(const Tensor& x, const ops::ConvShape& shape) {
  return {x.type(),
          {shape.items, shape.channels, shape.down.padded_size(), shape.across.padded_size()},
          x.device()};
}

Objection lack_of_f64(const Operator&, Inputs in) {
  if (in.front().tensor().type() != DType::f64 || device_of(in).card().has_f64) return {};
  return "this card has no f64";
}

}  // namespace sprat::gpu
