#pragma once

#include "sprat/nn/projection.h"
#include "sprat/ops/activation.h"

namespace sprat::nn {

struct MlpSpec {
  int64_t hidden = 0;
  Activation activation = Activation::silu;
  /// down(activation(gate(x)) * up(x)) if true; down(activation(up(x))) if false.
  bool gated = true;
  bool biased = false;
};

class Mlp {
 public:
  Mlp(const MlpSpec& spec, WeightSource& source, const std::string& name, int64_t width);

  Tensor operator()(const Tensor& x) const;

  int64_t bytes() const { return gate_.bytes() + up_.bytes() + down_.bytes(); }

 private:
  MlpSpec spec_;
  Projection gate_;
  Projection up_;
  Projection down_;
};

}  // namespace sprat::nn
