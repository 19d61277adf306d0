// The operators of images. Their results are [items, channels, height, width] in either layout.
#include <nanobind/stl/array.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/ops/call.h"
#include "sprat/ops/channels.h"
#include "sprat/ops/convolution_backward.h"
#include "sprat/ops/pooling.h"

namespace sprat::python {
namespace {

// Settings cross as the tuples of sprat/torch/_settings.py.
using Pair = std::array<int32_t, 2>;
using ConvTuple = std::tuple<Pair, std::array<int32_t, 4>, Pair, int32_t, std::string_view>;
using PoolTuple = std::tuple<std::string_view, Pair, Pair, Pair, Pair, Pair, bool, bool, int32_t>;

template <class Enum>
Enum enumerator(std::string_view name, const std::vector<std::string_view>& names) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) fail(Fault::argument, "expected one of {}, not {}", join(names), name);
  return static_cast<Enum>(found - names.begin());
}

Rectifier rectifier_named(std::string_view name) {
  return enumerator<Rectifier>(name, {"none", "relu", "relu6", "hardsigmoid", "hardswish"});
}

ops::ConvSettings conv_settings(const ConvTuple& given) {
  const auto& [stride, padding, dilation, groups, mode] = given;
  return {{stride[0], dilation[0], padding[0], padding[1]},
          {stride[1], dilation[1], padding[2], padding[3]},
          groups,
          enumerator<ops::PaddingMode>(mode, {"zeros", "reflect", "replicate", "circular"})};
}

ops::PoolSettings pool_settings(const PoolTuple& given) {
  const auto& [kind, size, stride, padding, dilation, count, ceil_mode, counts_padding, divisor] =
      given;
  return {enumerator<ops::PoolSettings::Kind>(kind, {"max", "average"}),
          {size[0], stride[0], dilation[0], padding[0], count[0]},
          {size[1], stride[1], dilation[1], padding[1], count[1]},
          ceil_mode,
          counts_padding,
          divisor};
}

Tensor convolve(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& addend,
                const ConvTuple& conv, std::string_view rectifier, bool channels_last, bool frozen,
                std::string_view algorithm) {
  const ops::Conv2d op(conv_settings(conv), {rectifier_named(rectifier), channels_last, frozen});
  return op.images(call(op, {x, weight, bias, addend}, algorithm));
}

template <class Op>
Tensor conv_gradient(const Tensor& upstream, const Tensor& factor, const Pair& size,
                     const ConvTuple& conv, std::string_view algorithm) {
  return call(Op(conv_settings(conv), size[0], size[1]), {upstream, factor}, algorithm)[0];
}

std::vector<Tensor> pool(const Tensor& x, const PoolTuple& settings, bool channels_last,
                         bool indices, std::string_view algorithm) {
  auto out = call(ops::Pool2d(pool_settings(settings), {channels_last, indices}), {x}, algorithm);
  out[0] = ops::stored_images(out[0], channels_last);
  return out;
}

Tensor pool_backward(const Tensor& x, const Tensor& upstream, const PoolTuple& settings,
                     std::string_view algorithm) {
  return call(ops::Pool2dBackward(pool_settings(settings)), {x, upstream}, algorithm)[0];
}

Tensor scale_channels(const Tensor& x, const Tensor& scale, const Tensor& shift,
                      const Tensor& addend, std::string_view rectifier, bool channels_last) {
  const ops::ScaleChannels op(rectifier_named(rectifier), channels_last);
  return ops::stored_images(call(op, {x, scale, shift, addend})[0], channels_last);
}

Tensor join_channels(const std::vector<Tensor>& parts, bool channels_last) {
  const std::vector<Operand> in(parts.begin(), parts.end());
  return ops::stored_images(call(ops::JoinChannels(channels_last), in)[0], channels_last);
}

}  // namespace

void bind_images(nb::module_& module) {
  module.def("conv2d", convolve, WithoutGil())
      .def("conv2d_input_gradient", conv_gradient<ops::ConvInputGradient>, WithoutGil())
      .def("conv2d_weight_gradient", conv_gradient<ops::ConvWeightGradient>, WithoutGil())
      .def("pool2d", pool, WithoutGil())
      .def("pool2d_backward", pool_backward, WithoutGil())
      .def("scale_channels", scale_channels, WithoutGil())
      .def("join_channels", join_channels, WithoutGil())
      .def("release_kept_filters", release_kept_filters);
}

}  // namespace sprat::python
