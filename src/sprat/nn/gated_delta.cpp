#include "sprat/nn/gated_delta.h"

#include "sprat/nn/functional.h"

namespace sprat::nn {

GatedDelta::GatedDelta(const GatedDeltaSpec& spec, WeightSource& source, const std::string& layer,
                       int64_t width)
    : heads_(spec.heads),
      conv_(source, layer + ".linear_attn.conv1d", heads_.input_width(), spec.taps, false) {
  const std::string name = layer + ".linear_attn";
  input_ = {source, name + ".in_proj_qkv", heads_.input_width(), width};
  gate_ = {source, name + ".in_proj_z", heads_.value_width(), width};
  a_ = {source, name + ".in_proj_a", heads_.value_heads, width};
  b_ = {source, name + ".in_proj_b", heads_.value_heads, width};
  rates_ = source.vector(name + ".rates", heads_.value_heads);
  a_bias_ = source.vector(name + ".dt_bias", heads_.value_heads);
  norm_ = {spec.norm, source, name + ".norm", heads_.value_size};
  output_ = {source, name + ".out_proj", width, heads_.value_width()};
}

Tensor GatedDelta::operator()(const Tensor& x, const Step& step) const {
  const auto parts = project(x, {&input_, &a_, &b_, &gate_}, step.adapters);
  const GroupAccess& access = step.access();
  const auto recalled =
      call(ops::GatedDelta(heads_),
           {conv_(parts[0], Activation::silu, step), step.states(1, heads_.state_size()),
            access.reads, access.writes, parts[1], parts[2], rates_, a_bias_});
  return output_(gate(Activation::silu, parts[3], norm_(recalled[0])), step.adapters);
}

}  // namespace sprat::nn
