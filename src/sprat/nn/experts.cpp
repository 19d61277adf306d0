#include "sprat/nn/experts.h"

#include <cmath>

#include "sprat/nn/functional.h"
#include "sprat/ops/grouped_linear.h"

namespace sprat::nn {

Experts::Experts(const ExpertsSpec& spec, WeightSource& source, const std::string& layer,
                 int64_t width)
    : spec_(spec) {
  const std::string name = layer + ".mlp";
  const bool biased = spec.expert.biased;
  // A slightly wrong logit can choose a wholly wrong expert, so the router is never rounded.
  router_ = {source, name + ".gate", spec.count, width, biased, Sensitivity::exact};
  if (spec.steered) choice_bias_ = source.vector(name + ".choice_bias", spec.count);
  if (spec.rescaled) expert_scales_ = source.vector(name + ".expert_scales", spec.count);

  const Rows hidden = Rows::stacked(spec.count, spec.expert.hidden);
  gate_ = {source, name + ".experts.gate_proj", hidden, width, biased};
  up_ = {source, name + ".experts.up_proj", hidden, width, biased};
  down_ = {source, name + ".experts.down_proj", Rows::stacked(spec.count, width),
           spec.expert.hidden, biased};

  if (spec.shared) shared_.emplace(*spec.shared, source, name, width, ".shared_expert");
  if (spec.gates_shared) {
    shared_gate_ = {source, name + ".shared_expert_gate", 1, width, false, Sensitivity::exact};
  }
}

int64_t Experts::bytes() const {
  const int64_t each = (gate_.bytes() + up_.bytes() + down_.bytes()) / spec_.count;
  return router_.bytes() + each * spec_.routing.chosen + (shared_ ? shared_->bytes() : 0);
}

Tensor Experts::routed(const Tensor& x, const Tensor& logits) const {
  using ops::Permute;
  const auto choice = call(ops::Route(spec_.routing), {logits, choice_bias_, expert_scales_});
  Device& device = down_.weight.device();  // the experts may have stayed on the CPU
  const auto sorted = call(Permute(spec_.count), {x.on(device), choice[0].on(device)});
  const Tensor& starts = sorted[Permute::starts];
  const Tensor& inputs = sorted[Permute::rows];
  const auto alone = [&](const Projection& stack, const Tensor& rows) {
    return call(ops::GroupedLinear(), {stack.gathered(rows, starts), starts, stack.weight,
                                       stack.bias, Operand(), Operand()})[0];
  };
  const Activation activation = spec_.expert.activation;
  const Tensor hidden = gate_.gathers_like(up_)
                            ? call(ops::GroupedLinear(activation),
                                   {up_.gathered(inputs, starts), starts, gate_.weight, gate_.bias,
                                    up_.weight, up_.bias})[0]
                            : gate(activation, alone(gate_, inputs), alone(up_, inputs));
  const auto sum =
      call(ops::Unpermute(), {alone(down_, hidden), sorted[Permute::places], choice[1].on(device)});
  return sum[0].on(x.device());
}

Tensor Experts::operator()(const Tensor& x, const Tensor& stream,
                           const UsedAdapters& adapters) const {
  const auto scores = project(x, {&router_, &shared_gate_}, adapters);
  Tensor sum = routed(x, scores[0]);
  if (!shared_) return sum;
  const Tensor shared = (*shared_)(x, stream, adapters);
  return add(sum, spec_.gates_shared ? gate(Activation::sigmoid, scores[1], shared) : shared);
}

ExpertsBesideMlp::ExpertsBesideMlp(const ExpertsBesideMlpSpec& spec, WeightSource& source,
                                   const std::string& layer, int64_t width)
    : mlp_(spec.mlp, source, layer, width),
      experts_(spec.experts, source, layer, width),
      router_norm_(spec.norm, source, layer + ".router_norm", width),
      experts_input_norm_(spec.norm, source, layer + ".pre_feedforward_layernorm_2", width),
      mlp_output_norm_(spec.norm, source, layer + ".post_feedforward_layernorm_1", width),
      experts_output_norm_(spec.norm, source, layer + ".post_feedforward_layernorm_2", width),
      router_scale_(1 / std::sqrt(static_cast<float>(width))) {}

Tensor ExpertsBesideMlp::operator()(const Tensor& x, const Tensor& stream,
                                    const UsedAdapters& adapters) const {
  const Tensor logits = scaled(experts_.logits(router_norm_(stream), adapters), router_scale_);
  return add(mlp_output_norm_(mlp_(x, stream, adapters)),
             experts_output_norm_(experts_.routed(experts_input_norm_(stream), logits)));
}

}  // namespace sprat::nn
