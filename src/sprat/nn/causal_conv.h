#pragma once

#include "sprat/nn/sublayer.h"
#include "sprat/nn/weight_source.h"
#include "sprat/ops/activation.h"

namespace sprat::nn {

/// A convolution of each channel over the latest tokens. It uses the first state of its layer.
class CausalConv {
 public:
  CausalConv(WeightSource& source, const std::string& name, int64_t channels, int64_t taps,
             bool biased);

  Tensor operator()(const Tensor& x, Activation activation, const Step& step) const;

  static int64_t state_size(int64_t channels, int64_t taps) { return channels * (taps - 1); }

 private:
  Tensor weight_;
  Tensor bias_;
};

}  // namespace sprat::nn
