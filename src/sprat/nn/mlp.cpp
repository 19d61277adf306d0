#include "sprat/nn/mlp.h"

#include "sprat/nn/functional.h"
#include "sprat/ops/linear.h"

namespace sprat::nn {

Mlp::Mlp(const MlpSpec& spec, WeightSource& source, const std::string& owner, int64_t width,
         const char* name)
    : spec_(spec) {
  const std::string path = owner + name;
  const int64_t hidden = spec.hidden;
  if (spec.gated) gate_ = {source, path + ".gate_proj", hidden, width, spec.biased};
  up_ = {source, path + ".up_proj", hidden, width, spec.biased};
  down_ = {source, path + ".down_proj", width, hidden, spec.biased};
}

Tensor Mlp::operator()(const Tensor& x, const Tensor&) const {
  if (spec_.gated && !gate_.gathers_like(up_)) {
    return down_(gate(spec_.activation, gate_(x), up_(x)));
  }
  const Tensor input = up_.gathered(x);
  const auto hidden = spec_.gated
                          ? call(ops::GatedLinear(spec_.activation),
                                 {input, gate_.weight, gate_.bias, up_.weight, up_.bias})
                          : call(ops::Linear(spec_.activation), {input, up_.weight, up_.bias});
  return down_(hidden[0]);
}

}  // namespace sprat::nn
