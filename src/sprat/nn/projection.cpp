#include "sprat/nn/projection.h"

#include "sprat/ops/call.h"
#include "sprat/ops/linear.h"

namespace sprat::nn {

Tensor Projection::operator()(const Tensor& x) const {
  return call(ops::Linear(), {x, weight, bias})[0];
}

std::vector<Tensor> project(const Tensor& x, std::initializer_list<const Projection*> projections,
                            bool has_outliers) {
  std::vector<Operand> inputs = {x};
  inputs.reserve(1 + 2 * projections.size());
  for (const Projection* projection : projections) {
    if (projection->weight.defined())
      inputs.insert(inputs.end(), {projection->weight, projection->bias});
  }
  std::vector<Tensor> outputs = call(ops::Linear(Activation::none, has_outliers), inputs);
  for (int64_t i = 0; const Projection* projection : projections) {
    if (!projection->weight.defined()) outputs.emplace(outputs.begin() + i);
    ++i;
  }
  return outputs;
}

}  // namespace sprat::nn
