#pragma once

#include "sprat/nn/causal_conv.h"
#include "sprat/nn/norm.h"
#include "sprat/nn/projection.h"
#include "sprat/ops/recurrent.h"

namespace sprat::nn {

class GatedDelta;

struct GatedDeltaSpec {
  using Module = GatedDelta;

  ops::DeltaShape heads;
  int64_t taps = 0;
  NormSpec norm;

  CacheSpec cache(CacheType) const {
    return {.states = {CausalConv::state_size(heads.input_width(), taps), heads.state_size()}};
  }
  bool operator==(const GatedDeltaSpec&) const = default;
};

/// Linear attention: a short convolution, the gated delta rule, and a gated norm of each head.
class GatedDelta final : public Mixer {
 public:
  GatedDelta(const GatedDeltaSpec& spec, WeightSource& source, const std::string& layer,
             int64_t width);

  Tensor operator()(const Tensor& x, const Step& step) const override;

  int64_t bytes() const override {
    return input_.bytes() + gate_.bytes() + a_.bytes() + b_.bytes() + output_.bytes();
  }

 private:
  ops::DeltaShape heads_;
  CausalConv conv_;
  Projection input_;
  Projection gate_;
  Projection a_;
  Projection b_;
  Tensor rates_;
  Tensor a_bias_;
  Norm norm_;
  Projection output_;
};

}  // namespace sprat::nn
