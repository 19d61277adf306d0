#include "sprat/nn/mlp.h"

#include "sprat/ops/call.h"
#include "sprat/ops/linear.h"

namespace sprat::nn {

Mlp::Mlp(const MlpSpec& spec, WeightSource& source, const std::string& name, int64_t width)
    : spec_(spec) {
  if (spec.gated) gate_ = {source, name + ".gate_proj", spec.hidden, width, spec.biased};
  up_ = {source, name + ".up_proj", spec.hidden, width, spec.biased};
  down_ = {source, name + ".down_proj", width, spec.hidden, spec.biased};
}

Tensor Mlp::operator()(const Tensor& x) const {
  const auto hidden = spec_.gated ? call(ops::GatedLinear(spec_.activation),
                                         {x, gate_.weight, gate_.bias, up_.weight, up_.bias})
                                  : call(ops::Linear(spec_.activation), {x, up_.weight, up_.bias});
  return call(ops::Linear(), {hidden[0], down_.weight, down_.bias})[0];
}

}  // namespace sprat::nn
