#include "sprat/ops/arithmetic.h"
#include "sprat/ops/call.h"
#include "sprat/ops/elementwise.h"
#include "sprat/ops/gradients/rule.h"
#include "sprat/ops/route_backward.h"
#include "sprat/ops/scatter.h"

namespace sprat::ops {
namespace {

// The bias only chooses, so its gradient is zero.
Backward route_rule(const Route& op, Recording& made) {
  return [op, logits = made.save(made.in[Route::logits]),
          scales = made.save(made.in[Route::expert_scales]),
          experts = made.save(made.out[0])](const Tensors& arriving) {
    return call(RouteBackward(op.rule), {logits, scales, experts, arriving[1]});
  };
}

Tensor unweighted_sum(const Tensor& rows, const Tensor& places) {
  return call(Unpermute(), {rows, places, filled(places.shape(), 1, places.device())})[0];
}

Backward permute_rule(const Permute& /*op*/, Recording& made) {
  return [places = made.save(made.out[Permute::places])](const Tensors& arriving) -> Tensors {
    return {unweighted_sum(arriving[Permute::rows], places)};
  };
}

Backward unpermute_rule(const Unpermute& /*op*/, Recording& made) {
  const bool for_rows = made.needs(Unpermute::rows);
  return [rows = made.save(made.needs(Unpermute::weights) ? made.in[Unpermute::rows] : Operand()),
          weights = made.save(for_rows ? made.in[Unpermute::weights] : Operand()),
          places = made.save(made.in[Unpermute::places]),
          row_count = made.in[Unpermute::rows].shape()[0]](const Tensors& arriving) {
    const Shape& choices = places.shape();
    const int64_t width = arriving[0].shape()[1];
    const Shape column = {choices.count(), 1};
    // The token's gradient, once for each of its places.
    const Tensor repeated =
        dense(
            arriving[0].reshaped({choices[0], 1, width}).expanded({choices[0], choices[1], width}))
            .reshaped({choices.count(), width});
    Tensors leaving(Unpermute::input_count);
    if (weights.defined()) {
      const Tensor weighted = call(Gate(Activation::none), {weights.reshaped(column), repeated})[0];
      leaving[Unpermute::rows] =
          call(ScatterRows(row_count), {weighted, places.reshaped({choices.count()})})[0];
    }
    if (rows.defined()) {
      const Tensor taken = unweighted_sum(rows, places.reshaped(column));
      leaving[Unpermute::weights] =
          summed_to(multiplied(taken, repeated), column).reshaped(choices);
    }
    return leaving;
  };
}

}  // namespace

GradientRules routing_rules() {
  return {rule_of<Route, route_rule>({Route::expert_scales}), rule_of<Permute, permute_rule>(),
          rule_of<Unpermute, unpermute_rule>()};
}

}  // namespace sprat::ops
