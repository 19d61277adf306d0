#pragma once

#include "sprat/nn/low_rank.h"

namespace sprat::nn {

/// The parameters of a linear layer.
struct Projection {
  Projection() = default;
  Projection(WeightSource& source, const std::string& name, const Rows& outputs, int64_t inputs,
             bool biased = false, Sensitivity sensitivity = Sensitivity::normal);

  Tensor operator()(const Tensor& x, const UsedAdapters& adapters = {}) const;

  /// x as `weight` must meet it. `starts` is as for GroupedLinear, if the weight is a stack.
  Tensor gathered(const Tensor& x, const Tensor& starts = {}) const;
  bool gathers_like(const Projection& other) const {
    return order.data<int32_t>() == other.order.data<int32_t>();
  }

  int64_t bytes() const { return weight.bytes() + (bias.defined() ? bias.bytes() : 0); }

  Weight weight;
  Tensor bias;
  /// As in SortedMatrix.
  Tensor order;
  /// It meets x as it is, not gathered. A stack has none.
  LowRank low_rank;
};

/// Applies several projections in one pass over x. One that has no weight gives no tensor.
std::vector<Tensor> project(const Tensor& x, std::initializer_list<const Projection*> projections,
                            const UsedAdapters& adapters = {}, bool has_outliers = false);

}  // namespace sprat::nn
