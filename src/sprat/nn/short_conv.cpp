#include "sprat/nn/short_conv.h"

#include "sprat/nn/functional.h"

namespace sprat::nn {

ShortConv::ShortConv(const ShortConvSpec& spec, WeightSource& source, const std::string& layer,
                     int64_t width)
    : conv_(source, layer + ".conv.conv", spec.channels, spec.taps, spec.biased) {
  const auto third = [&](int64_t index) {
    const Rows rows = Rows(3 * spec.channels).part(index * spec.channels, spec.channels);
    return Projection(source, layer + ".conv.in_proj", rows, width, spec.biased);
  };
  input_gate_ = third(0);
  output_gate_ = third(1);
  input_ = third(2);
  output_ = {source, layer + ".conv.out_proj", width, spec.channels, spec.biased};
}

Tensor ShortConv::operator()(const Tensor& x, const Step& step) const {
  const auto parts = project(x, {&input_gate_, &input_, &output_gate_}, step.adapters);
  const Tensor mixed = conv_(gate(Activation::none, parts[0], parts[1]), Activation::none, step);
  return output_(gate(Activation::none, parts[2], mixed), step.adapters);
}

}  // namespace sprat::nn
