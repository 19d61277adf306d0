#include "sprat/ops/convolution.h"

#include <algorithm>

#include "sprat/base/error.h"

namespace sprat::ops {
namespace {

void check_axis(std::string_view op, std::string_view side, const ConvAxis& axis) {
  if (axis.stride < 1 || axis.dilation < 1 || axis.before < 0 || axis.after < 0) {
    fail(Fault::argument, "{}: stride and dilation should be positive, and padding not negative",
         op);
  }
  if (axis.size < 1 || axis.taps < 1 || axis.taps > INT32_MAX || axis.span() > axis.padded_size()) {
    fail(Fault::argument, "{}: a {} of {}, padded to {}, cannot hold {} taps with a dilation of {}",
         op, side, axis.size, axis.padded_size(), axis.taps, axis.dilation);
  }
  const int64_t padding = std::max(axis.before, axis.after);
  const bool reflects = axis.mode == PaddingMode::reflect;
  if ((reflects || axis.mode == PaddingMode::circular) && padding + reflects > axis.size) {
    fail(Fault::argument, "{}: a {} of {} is too little for {} padding of {}", op, side, axis.size,
         reflects ? "reflect" : "circular", padding);
  }
}

}  // namespace

int64_t ConvAxis::source_of_padding(int64_t place) const {
  const int64_t index = place - before;
  if (place >= padded_size()) return -1;
  switch (mode) {
    case PaddingMode::reflect: return index < 0 ? -index : 2 * (size - 1) - index;
    case PaddingMode::replicate: return index < 0 ? 0 : size - 1;
    case PaddingMode::circular: return index < 0 ? index + size : index - size;
    default: return -1;
  }
}

ConvShape ConvSettings::shape(std::string_view op, const Shape& x, const Shape& weight) const {
  if (groups < 1 || weight[0] < 1 || weight[1] < 1 || weight[0] % groups != 0) {
    fail(Fault::argument, "{}: a weight {} cannot be divided into {} groups", op, weight.text(),
         groups);
  }
  if (x[1] != weight[1] * groups) {
    fail(Fault::argument, "{}: a weight {} in {} groups takes {} channels, and x {} has {}", op,
         weight.text(), groups, weight[1] * groups, x.text(), x[1]);
  }
  const ConvShape sizes = {.items = x[0],
                           .channels = x[1],
                           .filters = weight[0],
                           .groups = groups,
                           .down = {down, padding_mode, x[2], weight[2]},
                           .across = {across, padding_mode, x[3], weight[3]}};
  check_axis(op, "height", sizes.down);
  check_axis(op, "width", sizes.across);
  return sizes;
}

Operator::Settings ConvSettings::words() const {
  return {word_of(down.stride, across.stride), word_of(down.dilation, across.dilation),
          word_of(down.before, across.before), word_of(down.after, across.after),
          word_of(static_cast<int32_t>(padding_mode), groups)};
}

Operator::Settings Conv2d::settings() const {
  Settings all = conv.words();
  all[5] = static_cast<int>(options.rectifier);
  all[6] = options.channels_last;
  all[7] = options.frozen;
  return all;
}

std::vector<TensorType> Conv2d::infer(Inputs in) const {
  expect_count(in, input_count);
  const DType type = expect_wide_floats(in[x], "x", {any, any, any, any});
  expect_tensor(in[weight], "the weight", type, {any, any, any, any});
  const ConvShape sizes = shape(in);
  const int64_t height = sizes.down.outputs();
  const int64_t width = sizes.across.outputs();
  if (in[bias].present()) expect_tensor(in[bias], "the bias", type, {sizes.filters});
  if (in[addend].present()) {
    expect_tensor(in[addend], "the addend", type, {sizes.items, sizes.filters, height, width});
  }
  return {{type, stored_shape({sizes.items, sizes.filters, height, width}, options.channels_last)}};
}

void Conv2d::reference(Inputs in, Outputs out) const {
  const ConvShape sizes = shape(in);
  const std::vector<double> inputs = elements_of(in[x].tensor());
  const std::vector<double> weights = elements_of(in[weight].tensor());
  const Tensor result = images(out);
  std::vector<double> sums(result.shape().count());
  for_each_product(sizes, [&](int64_t sum, int64_t input, int64_t factor) {
    sums[sum] += inputs[input] * weights[factor];
  });
  for (int64_t i = 0; double sum : sums) {
    if (in[bias].present()) sum += element(in[bias].tensor(), i / sizes.pixels() % sizes.filters);
    if (in[addend].present()) sum += element(in[addend].tensor(), i);
    set_element(result, i++, rectified(options.rectifier, sum));
  }
}

void for_each_product(const ConvShape& shape, FunctionRef<void(int64_t, int64_t, int64_t)> visit) {
  const auto& [items, channels, filters, groups, down, across] = shape;
  for (int64_t i = 0; i < items * filters * shape.pixels(); ++i) {
    const int64_t pixel = i % shape.pixels();
    const int64_t filter = i / shape.pixels() % filters;
    const int64_t first_plane = i / shape.pixels() / filters * channels +
                                filter / shape.group_filters() * shape.group_channels();
    for (int64_t tap = 0; tap < shape.taps(); ++tap) {
      const int64_t row = down.source(pixel / across.outputs(), tap / across.taps);
      const int64_t column = across.source(pixel % across.outputs(), tap % across.taps);
      for (int64_t c = 0; c < shape.group_channels() && row >= 0 && column >= 0; ++c) {
        visit(i, ((first_plane + c) * down.size + row) * across.size + column,
              (filter * shape.group_channels() + c) * shape.taps() + tap);
      }
    }
  }
}

}  // namespace sprat::ops
