#pragma once

#include "sprat/nn/weight_source.h"

namespace sprat::nn {

/// The parameters of a linear layer. Layers pass several to one fused operator.
struct Projection {
  Projection() = default;
  Projection(WeightSource& source, const std::string& name, const Rows& outputs, int64_t inputs,
             bool biased)
      : weight(source.matrix(name + ".weight", outputs, inputs, Sensitivity::normal)),
        bias(biased ? source.vector(name + ".bias", outputs) : Tensor()) {}

  int64_t bytes() const { return weight.bytes() + (bias.defined() ? bias.bytes() : 0); }

  Weight weight;
  Tensor bias;
};

}  // namespace sprat::nn
