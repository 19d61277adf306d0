#include "sprat/nn/mlp.h"

#include "sprat/nn/functional.h"
#include "sprat/ops/activate.h"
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

Tensor Mlp::operator()(const Tensor& x, const Tensor&, const UsedAdapters& adapters) const {
  const bool adapted = gate_.low_rank.applies_to(adapters) || up_.low_rank.applies_to(adapters);
  if (spec_.gated && (adapted || !gate_.gathers_like(up_))) {
    const auto parts = project(x, {&gate_, &up_}, adapters);
    return down_(gate(spec_.activation, parts[0], parts[1]), adapters);
  }
  if (adapted) {
    return down_(call(ops::Activate(spec_.activation), {up_(x, adapters)})[0], adapters);
  }
  const Tensor input = up_.gathered(x);
  const auto hidden = spec_.gated
                          ? call(ops::GatedLinear(spec_.activation),
                                 {input, gate_.weight, gate_.bias, up_.weight, up_.bias})
                          : call(ops::Linear(spec_.activation), {input, up_.weight, up_.bias});
  return down_(hidden[0], adapters);
}

}  // namespace sprat::nn
