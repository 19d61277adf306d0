#include "sprat/nn/projection.h"

#include <algorithm>

#include "sprat/ops/call.h"
#include "sprat/ops/columns.h"
#include "sprat/ops/linear.h"

namespace sprat::nn {

Projection::Projection(WeightSource& source, const std::string& name, const Rows& outputs,
                       int64_t inputs, bool biased, Sensitivity sensitivity) {
  SortedMatrix matrix = source.sorted_matrix(name + ".weight", outputs, inputs, sensitivity);
  weight = std::move(matrix.weight);
  order = std::move(matrix.order);
  if (biased) bias = source.vector(name + ".bias", outputs);
  if (outputs.stack == 0) low_rank = {source, name, outputs, inputs};
}

Tensor Projection::gathered(const Tensor& x, const Tensor& starts) const {
  return order.defined() ? call(ops::GatherColumns(), {x, order, starts})[0] : x;
}

Tensor Projection::operator()(const Tensor& x, const UsedAdapters& adapters) const {
  return low_rank.added(call(ops::Linear(), {gathered(x), weight, bias})[0], x, adapters);
}

std::vector<Tensor> project(const Tensor& x, std::initializer_list<const Projection*> projections,
                            const UsedAdapters& adapters, bool has_outliers) {
  const Projection& first = **projections.begin();
  const auto gathers_otherwise = [&](const Projection* projection) {
    return projection->weight.defined() && !projection->gathers_like(first);
  };
  if (std::ranges::any_of(projections, gathers_otherwise)) {
    std::vector<Tensor> outputs;
    outputs.reserve(projections.size());
    for (const Projection* projection : projections) {
      outputs.push_back(projection->weight.defined()
                            ? project(x, {projection}, adapters, has_outliers)[0]
                            : Tensor());
    }
    return outputs;
  }

  const Tensor input = first.gathered(x);
  std::vector<Operand> inputs = {input};
  inputs.reserve(1 + 2 * projections.size());
  for (const Projection* projection : projections) {
    if (projection->weight.defined())
      inputs.insert(inputs.end(), {projection->weight, projection->bias});
  }
  std::vector<Tensor> outputs = call(ops::Linear(Activation::none, has_outliers), inputs);
  for (int64_t i = 0; const Projection* projection : projections) {
    if (!projection->weight.defined()) outputs.emplace(outputs.begin() + i);
    if (!adapters.empty()) outputs[i] = projection->low_rank.added(outputs[i], x, adapters);
    ++i;
  }
  return outputs;
}

}  // namespace sprat::nn
