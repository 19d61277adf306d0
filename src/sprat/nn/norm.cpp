#include "sprat/nn/norm.h"

#include "sprat/nn/functional.h"
#include "sprat/ops/norm.h"

namespace sprat::nn {

Norm::Norm(const NormSpec& spec, WeightSource& source, const std::string& name, int64_t width)
    : spec_(spec),
      width_(width),
      weight_(source.vector(name + ".weight", width)),
      bias_(spec.biased ? source.vector(name + ".bias", width) : Tensor()) {}

Tensor Norm::operator()(Residual& stream) const {
  auto out =
      call(ops::Norm(spec_.centred, spec_.epsilon), {stream.sum, stream.addend, weight_, bias_});
  if (stream.addend.defined()) stream = {.sum = std::move(out[1])};
  return std::move(out[0]);
}

Tensor Norm::operator()(const Tensor& x) const {
  if (width_ == 0) return x;
  Residual rows = {.sum = in_rows_of(x, width_)};
  return (*this)(rows).reshaped(x.shape());
}

}  // namespace sprat::nn
