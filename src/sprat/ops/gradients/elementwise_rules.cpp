#include "sprat/ops/activate.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/call.h"
#include "sprat/ops/cross_entropy.h"
#include "sprat/ops/dropout.h"
#include "sprat/ops/elementwise.h"
#include "sprat/ops/elementwise_backward.h"
#include "sprat/ops/gradients/rule.h"

namespace sprat::ops {
namespace {

Backward scaled_sum_rule(const ScaledSum& op, Recording& /*made*/) {
  return [scale = op.scale](const Tensors& arriving) {
    return Tensors(ScaledSum::input_count, added(arriving[0], {}, scale));
  };
}

Backward activate_rule(const Activate& op, Recording& made) {
  return [op, x = made.save(made.in[Activate::x])](const Tensors& arriving) {
    return call(GateBackward(op.activation), {x, {}, arriving[0]});
  };
}

Backward gate_rule(const Gate& op, Recording& made) {
  if (!made.needs(Gate::gates) && op.activation == Activation::none) {
    // A mask or a scale, whose values need not be kept.
    return [op, gates = made.save(made.in[Gate::gates])](const Tensors& arriving) -> Tensors {
      return {Tensor(), call(op, {gates, arriving[0]})[0]};
    };
  }
  return [op, gates = made.save(made.in[Gate::gates]), values = made.save(made.in[Gate::values]),
          for_gates = made.needs(Gate::gates)](const Tensors& arriving) {
    Tensors both =
        call(GateBackward(op.activation), {gates.expanded(values.shape()), values, arriving[0]});
    both[Gate::gates] = for_gates ? summed_to(both[Gate::gates], gates.shape()) : Tensor();
    return both;
  };
}

Backward soft_cap_rule(const SoftCap& op, Recording& made) {
  return [op, result = made.save(made.out[0])](const Tensors& arriving) {
    return call(SoftCapBackward(op.cap), {result, arriving[0]});
  };
}

Backward clamp_rule(const Clamp& op, Recording& made) {
  return [op, x = made.save(made.in[Clamp::x])](const Tensors& arriving) {
    return call(ClampBackward(op.limit), {x, arriving[0]});
  };
}

Backward dropout_rule(const Dropout& op, Recording& made) {
  return [op, seed = made.save(made.in[Dropout::seed])](const Tensors& arriving) {
    return call(op, {arriving[0], seed});
  };
}

Backward binary_cross_entropy_rule(const BinaryCrossEntropy& /*op*/, Recording& made) {
  using Op = BinaryCrossEntropy;
  return [logits = made.save(made.in[Op::logits]), targets = made.save(made.in[Op::targets]),
          for_targets = made.needs(Op::targets)](const Tensors& arriving) -> Tensors {
    const Tensor chances = call(Activate(Activation::sigmoid), {logits})[0];
    return {multiplied(added(chances, added(targets, {}, -1)), arriving[0]),
            for_targets ? multiplied(added(logits, {}, -1), arriving[0]) : Tensor()};
  };
}

}  // namespace

GradientRules elementwise_rules() {
  return {rule_of<ScaledSum, scaled_sum_rule>(),
          rule_of<Activate, activate_rule>(),
          rule_of<Gate, gate_rule>(),
          rule_of<SoftCap, soft_cap_rule>(),
          rule_of<Clamp, clamp_rule>(),
          rule_of<Dropout, dropout_rule>(),
          rule_of<BinaryCrossEntropy, binary_cross_entropy_rule>()};
}

}  // namespace sprat::ops
