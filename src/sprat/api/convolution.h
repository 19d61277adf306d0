// Public, through sprat/sprat.h. Convolution and pooling with PyTorch's meanings, of signals
// [batch, channels, length] and images [batch, channels, height, width]. Padding is zeros.
#pragma once

#include "sprat/api/module.h"

namespace sprat::nn {

/// Each size holds for every axis.
struct ConvOptions {
  int stride = 1;
  int padding = 0;
  int dilation = 1;
  int groups = 1;
  /// In place of `padding`, pads before the start just so that no output sees a later input.
  bool causal = false;
  /// For the layers alone.
  bool bias = true;
};

namespace functional {

/// The weight is [filters, channels / groups], and then its taps along each axis.
Tensor conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const ConvOptions& options = {});
Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const ConvOptions& options = {});

/// A stride of 0 is the size of the window.
Tensor max_pool2d(const Tensor& x, int kernel_size, int stride = 0, int padding = 0);

}  // namespace functional

struct Conv1d : Layer {
  Conv1d(int64_t in_channels, int64_t out_channels, int64_t kernel_size,
         const ConvOptions& settings = {});

  Members members() override { return {{"weight", weight}, {"bias", bias}}; }
  Tensor forward(const Tensor& x) const override {
    return functional::conv1d(x, weight, bias, options);
  }

  ConvOptions options;
  Tensor weight;
  Tensor bias;
};

struct Conv2d : Layer {
  Conv2d(int64_t in_channels, int64_t out_channels, int64_t kernel_size,
         const ConvOptions& settings = {});

  Members members() override { return {{"weight", weight}, {"bias", bias}}; }
  Tensor forward(const Tensor& x) const override {
    return functional::conv2d(x, weight, bias, options);
  }

  ConvOptions options;
  Tensor weight;
  Tensor bias;
};

struct MaxPool2d : Layer {
  explicit MaxPool2d(int size, int step = 0, int margin = 0)
      : kernel_size(size), stride(step), padding(margin) {}

  Tensor forward(const Tensor& x) const override {
    return functional::max_pool2d(x, kernel_size, stride, padding);
  }

  int kernel_size;
  int stride;
  int padding;
};

/// Joins all dimensions but the first.
struct Flatten : Layer {
  Tensor forward(const Tensor& x) const override { return x.flatten(1); }
};

}  // namespace sprat::nn
