#pragma once

#include "sprat/nn/weight_source.h"

namespace sprat::nn {

/// The parameters of a linear layer.
struct Projection {
  Projection() = default;
  Projection(WeightSource& source, const std::string& name, const Rows& outputs, int64_t inputs,
             bool biased = false, Sensitivity sensitivity = Sensitivity::normal)
      : weight(source.matrix(name + ".weight", outputs, inputs, sensitivity)),
        bias(biased ? source.vector(name + ".bias", outputs) : Tensor()) {}

  Tensor operator()(const Tensor& x) const;

  int64_t bytes() const { return weight.bytes() + (bias.defined() ? bias.bytes() : 0); }

  Weight weight;
  Tensor bias;
};

/// Applies several projections in one pass over x. One that has no weight gives no tensor.
std::vector<Tensor> project(const Tensor& x, std::initializer_list<const Projection*> projections,
                            bool has_outliers = false);

}  // namespace sprat::nn
