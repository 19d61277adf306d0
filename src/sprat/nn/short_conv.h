#pragma once

#include "sprat/nn/causal_conv.h"
#include "sprat/nn/projection.h"

namespace sprat::nn {

class ShortConv;

struct ShortConvSpec {
  using Module = ShortConv;

  int64_t channels = 0;
  int64_t taps = 0;
  bool biased = false;

  CacheSpec cache(CacheType) const { return {.states = {CausalConv::state_size(channels, taps)}}; }
  bool operator==(const ShortConvSpec&) const = default;
};

/// A causal convolution with a gate before it and another after it.
class ShortConv final : public Mixer {
 public:
  ShortConv(const ShortConvSpec& spec, WeightSource& source, const std::string& layer,
            int64_t width);

  Tensor operator()(const Tensor& x, const Step& step) const override;

  int64_t bytes() const override {
    return input_gate_.bytes() + output_gate_.bytes() + input_.bytes() + output_.bytes();
  }

 private:
  CausalConv conv_;
  Projection input_gate_;
  Projection output_gate_;
  Projection input_;
  Projection output_;
};

}  // namespace sprat::nn
