// Operators that treat each row alone, and attention.
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/call.h"
#include "sprat/ops/cross_entropy.h"
#include "sprat/ops/flash_attention.h"
#include "sprat/ops/gradients/rule.h"
#include "sprat/ops/norm.h"
#include "sprat/ops/norm_backward.h"
#include "sprat/ops/rotate.h"

namespace sprat::ops {
namespace {

constexpr size_t log_sum_exp = 1;  // the output of attention and of cross-entropy

Backward norm_rule(const Norm& op, Recording& made) {
  const bool adds = made.in[Norm::addend].present();
  return [backward = NormBackward(op.centred, op.epsilon, made.needs(Norm::weight)),
          x = made.save(adds ? made.out[1] : made.in[Norm::x]),
          weight = made.save(made.in[Norm::weight]), adds,
          for_bias = made.needs(Norm::bias)](const Tensors& arriving) -> Tensors {
    const Tensor of_sum = adds ? arriving[1] : Tensor();
    if (!arriving[0].defined()) return {of_sum, of_sum};
    const Tensors out = call(backward, {dense(x), weight, arriving[0], of_sum});
    const Shape row = {x.shape()[1]};
    return {out[0], out[0], backward.for_weight ? summed_to(out[1], row) : Tensor(),
            for_bias ? summed_to(arriving[0], row) : Tensor()};
  };
}

Backward rotate_rule(const Rotate& op, Recording& made) {
  return [op, rotations = made.save(made.in[Rotate::rotations])](const Tensors& arriving) {
    return call(Rotate(op.head_size, !op.backwards), {arriving[0], rotations});
  };
}

// The inputs, and then the outputs from `first_output` on.
Tensors save_call(Recording& made, size_t first_output) {
  Tensors all = made.save_inputs();
  for (const Tensor& output : made.out.subspan(first_output)) all.push_back(made.save(output));
  return all;
}

// A score's gradient is its weight times <value - result, the result's gradient>. Through the
// log-sum-exp it is its weight times that one's gradient, which zero values and a made-up result of
// one column give too.
Tensors through_log_sum_exp(const FlashAttentionBackward& op, Tensors in, const Tensor& upstream) {
  using Op = FlashAttentionBackward;
  const Shape column = in[Op::result].shape().with_size(3, 1);
  in[Op::v] = filled(in[Op::v].shape().with_size(3, 1), 0, upstream.device());
  in[Op::result] = filled(column, -1, upstream.device());
  return call(op, operands_of(in, upstream.reshaped(column)));
}

Backward flash_attention_rule(const FlashAttention& op, Recording& made) {
  using Op = FlashAttentionBackward;
  return
      [backward = Op(op.scoring, op.causal), saved = save_call(made, 0)](const Tensors& arriving) {
        Tensors leaving(Op::v + 1);
        if (arriving[0].defined()) leaving = call(backward, operands_of(saved, arriving[0]));
        if (arriving[log_sum_exp].defined()) {
          const Tensors more = through_log_sum_exp(backward, saved, arriving[log_sum_exp]);
          for (const auto input : {Op::q, Op::k})
            leaving[input] = added(leaving[input], more[input]);
        }
        return leaving;
      };
}

Backward cross_entropy_rule(const CrossEntropy& /*op*/, Recording& made) {
  return [saved = save_call(made, log_sum_exp)](const Tensors& arriving) {
    return call(CrossEntropyBackward(), operands_of(saved, arriving[0]));
  };
}

}  // namespace

GradientRules row_rules() {
  return {rule_of<Norm, norm_rule>(), rule_of<Rotate, rotate_rule>({Rotate::rotations}),
          rule_of<FlashAttention, flash_attention_rule>({FlashAttention::mask}),
          rule_of<CrossEntropy, cross_entropy_rule>({}, {log_sum_exp})};
}

}  // namespace sprat::ops
