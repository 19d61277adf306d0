#pragma once

#include "sprat/nn/projection.h"
#include "sprat/nn/sublayer.h"
#include "sprat/ops/activation.h"

namespace sprat::nn {

class Mlp;

struct MlpSpec {
  using Module = Mlp;

  int64_t hidden = 0;
  Activation activation = Activation::silu;
  /// down(activation(gate(x)) * up(x)) if true; down(activation(up(x))) if false.
  bool gated = true;
  bool biased = false;

  bool operator==(const MlpSpec&) const = default;
};

class Mlp final : public FeedForward {
 public:
  /// `owner` is the name of a layer, and `name` that of this part of it.
  Mlp(const MlpSpec& spec, WeightSource& source, const std::string& owner, int64_t width,
      const char* name = ".mlp");

  Tensor operator()(const Tensor& x, const Tensor& stream,
                    const UsedAdapters& adapters) const override;
  int64_t bytes() const override { return gate_.bytes() + up_.bytes() + down_.bytes(); }

 private:
  MlpSpec spec_;
  Projection gate_;
  Projection up_;
  Projection down_;
};

}  // namespace sprat::nn
