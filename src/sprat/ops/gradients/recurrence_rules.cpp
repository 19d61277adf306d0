// Operators with a state. No gradient passes into or out of a slot, so a trainer gives `states` no
// rows, and has every sequence start fresh.
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/call.h"
#include "sprat/ops/elementwise_backward.h"
#include "sprat/ops/gated_delta_backward.h"
#include "sprat/ops/gradients/rule.h"
#include "sprat/ops/take_rows.h"

namespace sprat::ops {
namespace {

// The gradient of a convolution's input is the same convolution of the sequences in reverse.
Tensor convolved_backwards(const Tensors& forward, const Tensor& upstream) {
  using Op = CausalConv;
  const std::vector<double> reads = elements_of(forward[Op::reads].on(host()));
  const auto count = static_cast<int32_t>(reads.size());
  std::vector<int32_t> order(count);
  std::vector<int32_t> reversed_reads(count, running_state);
  for (int32_t i = 0; i < count; ++i) {
    order[i] = count - 1 - i;
    if (i == 0 || reads[count - i] != running_state) reversed_reads[i] = fresh_state;
  }
  Device& device = upstream.device();
  const auto reversed = [indices = Tensor::of(order, device)](const Tensor& rows) {
    return call(TakeRows(), {rows, indices})[0];
  };
  return reversed(call(Op(Activation::none), {reversed(upstream),
                                              forward[Op::states],
                                              Tensor::of(reversed_reads, device),
                                              forward[Op::writes_to],
                                              forward[Op::weight],
                                              {}})[0]);
}

Backward causal_conv_rule(const CausalConv& op, Recording& made) {
  return [op, saved = made.save_inputs(),
          for_bias = made.needs(CausalConv::bias)](const Tensors& arriving) {
    Tensors in = saved;
    const int64_t tokens = arriving[0].shape()[0];
    in[CausalConv::writes_to] =
        Tensor::of(std::vector<int32_t>(tokens, no_slot), arriving[0].device());
    Tensor upstream = arriving[0];
    if (op.activation != Activation::none) {
      const Tensor sums = call(CausalConv(Activation::none), operands_of(in))[0];
      upstream = call(GateBackward(op.activation), {sums, {}, upstream})[0];
    }
    Tensors leaving(CausalConv::input_count);
    leaving[CausalConv::x] = convolved_backwards(in, upstream);
    if (for_bias) leaving[CausalConv::bias] = summed_to(upstream, in[CausalConv::bias].shape());
    return leaving;
  };
}

Backward gated_delta_rule(const GatedDelta& op, Recording& made) {
  using Op = GatedDeltaBackward;
  return [op, saved = made.save_inputs(),
          for_bias = made.needs(GatedDelta::a_bias)](const Tensors& arriving) {
    const Tensors out = call(Op(op.shape), operands_of(saved, arriving[0]));
    Tensors leaving(GatedDelta::input_count);
    leaving[GatedDelta::x] = out[Op::of_x];
    leaving[GatedDelta::a] = out[Op::of_a];
    leaving[GatedDelta::b] = out[Op::of_b];
    if (for_bias) leaving[GatedDelta::a_bias] = summed_to(out[Op::of_a], {op.shape.value_heads});
    return leaving;
  };
}

}  // namespace

GradientRules recurrence_rules() {
  constexpr size_t states_after = 1;
  GradientRules rules = {
      rule_of<CausalConv, causal_conv_rule>({CausalConv::weight}, {states_after}),
      rule_of<GatedDelta, gated_delta_rule>({GatedDelta::rates}, {states_after})};
  for (GradientRule& rule : rules) rule.reads_targets = true;
  return rules;
}

}  // namespace sprat::ops
