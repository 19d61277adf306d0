#include "sprat/api/convolution.h"

#include <cmath>

#include "sprat/api/arguments.h"
#include "sprat/base/error.h"
#include "sprat/ops/call.h"
#include "sprat/ops/convolution.h"
#include "sprat/ops/pooling.h"

namespace sprat::nn {
namespace {

void expect_axes(std::string_view function, size_t axes, const Tensor& x, const Tensor& weight) {
  if (checked(x).shape().rank() == axes + 2 && checked(weight).shape().rank() == axes + 2) return;
  fail(Fault::argument, "{} takes an input and a weight of {} dimensions, not {} and {}", function,
       axes + 2, x.shape().text(), weight.shape().text());
}

ops::Sliding sliding(const ConvOptions& options, int64_t taps) {
  const auto& [stride, padding, dilation, groups, causal, bias] = options;
  if (!causal) return {stride, dilation, padding, padding};
  if (padding != 0) fail(Fault::argument, "a causal convolution sets its own padding");
  return {stride, dilation, static_cast<int32_t>((taps - 1) * dilation), 0};
}

Tensor convolved(const ops::ConvSettings& settings, const Tensor& x, const Tensor& weight,
                 const Tensor& bias) {
  const Tensor added = bias.defined() ? as_f32(bias) : bias;
  return call(ops::Conv2d(settings), {as_f32(x), as_f32(weight), added, {}})[0];
}

// `whole` is the weight's shape as if there were one group.
void initialise(const Shape& whole, const ConvOptions& options, Tensor& weight, Tensor& bias) {
  const int groups = options.groups;
  if (whole.count() == 0 || groups < 1 || whole[0] % groups != 0 || whole[1] % groups != 0) {
    fail(Fault::argument, "cannot divide filters {} into {} groups", whole.text(), groups);
  }
  const Shape shape = whole.with_size(1, whole[1] / groups);
  const double bound = 1 / std::sqrt(shape.with_rows(1).count());
  weight = uniform_parameter(shape, bound);
  if (options.bias) bias = uniform_parameter({shape[0]}, bound);
}

}  // namespace

Tensor functional::conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                          const ConvOptions& options) {
  expect_axes("conv1d", 1, x, weight);
  const ops::ConvSettings settings = {{}, sliding(options, weight.size(2)), options.groups};
  return convolved(settings, x.unsqueeze(2), weight.unsqueeze(2), bias).squeeze(2);
}

Tensor functional::conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                          const ConvOptions& options) {
  expect_axes("conv2d", 2, x, weight);
  return convolved(
      {sliding(options, weight.size(2)), sliding(options, weight.size(3)), options.groups}, x,
      weight, bias);
}

Tensor functional::max_pool2d(const Tensor& x, int kernel_size, int stride, int padding) {
  const ops::Windows windows = {kernel_size, stride == 0 ? kernel_size : stride, 1, padding};
  return call(ops::Pool2d({.down = windows, .across = windows}), {as_f32(x)})[0];
}

Conv1d::Conv1d(int64_t in_channels, int64_t out_channels, int64_t kernel_size,
               const ConvOptions& settings)
    : options(settings) {
  initialise({out_channels, in_channels, kernel_size}, options, weight, bias);
}

Conv2d::Conv2d(int64_t in_channels, int64_t out_channels, int64_t kernel_size,
               const ConvOptions& settings)
    : options(settings) {
  initialise({out_channels, in_channels, kernel_size, kernel_size}, options, weight, bias);
}

}  // namespace sprat::nn
