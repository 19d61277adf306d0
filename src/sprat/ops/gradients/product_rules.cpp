// Products. Those with a Weight are taken apart into bare products and activations, since the
// gradient of an activation needs its input.
#include <optional>

#include "sprat/ops/activate.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/call.h"
#include "sprat/ops/elementwise.h"
#include "sprat/ops/gemm.h"
#include "sprat/ops/gradients/rule.h"
#include "sprat/ops/grouped_linear.h"
#include "sprat/ops/linear.h"
#include "sprat/ops/widened_linear.h"

namespace sprat::ops {
namespace {

Tensor flipped(const Tensor& x) { return x.transposed(x.shape().rank() - 2, x.shape().rank() - 1); }

// Where the gradient of one of Gemm's factors is wanted.
struct Factor {
  explicit Factor(const Tensor& x)
      : shape(x.shape()), stored_flipped(!x.contiguous() && flipped(x).contiguous()) {}

  // It is made as the factor lies, which saves transposing it.
  Tensor gradient(const Tensor& left, const Tensor& right, float alpha) const {
    return summed_to(stored_flipped ? flipped(matrix_product(flipped(right), flipped(left), alpha))
                                    : matrix_product(left, right, alpha),
                     shape);
  }

  Shape shape;
  bool stored_flipped;
};

Tensor stacked_rows(const Tensor& x) {
  const auto sizes = x.shape().sizes();
  return x.reshaped({Shape(sizes.first(sizes.size() - 1)).count(), sizes.back()});
}

Backward gemm_rule(const Gemm& op, Recording& made) {
  const auto shape_if_needed = [&](Gemm::Input input) {
    return made.needs(input) ? std::optional(made.in[input].shape()) : std::nullopt;
  };
  return
      [op, a = made.save(made.needs(Gemm::b) ? made.in[Gemm::a] : Operand()),
       b = made.save(made.needs(Gemm::a) ? made.in[Gemm::b] : Operand()),
       left = Factor(made.in[Gemm::a].tensor()), right = Factor(made.in[Gemm::b].tensor()),
       c = shape_if_needed(Gemm::c), bias = shape_if_needed(Gemm::bias)](const Tensors& arriving) {
        const Tensor& upstream = arriving[0];
        Tensors leaving(Gemm::input_count);
        if (b.defined()) leaving[Gemm::a] = left.gradient(upstream, flipped(b), op.alpha);
        if (a.defined()) {
          // One matrix that served a whole batch needs one product, and not one for each item.
          leaving[Gemm::b] =
              right.shape.rank() == 2 && a.contiguous()
                  ? right.gradient(flipped(stacked_rows(a)), stacked_rows(upstream), op.alpha)
                  : right.gradient(flipped(a), upstream, op.alpha);
        }
        if (c && op.beta != 0) leaving[Gemm::c] = added(summed_to(upstream, *c), {}, op.beta);
        if (bias) leaving[Gemm::bias] = summed_to(upstream, *bias);
        return leaving;
      };
}

// The sum of each group's rows, end to end.
Tensor bias_gradient(const Tensor& upstream, const Tensor& starts) {
  if (!starts.defined()) return summed_to(upstream, {upstream.shape()[1]});
  const std::vector<double> bounds = elements_of(starts.on(host()));
  const int64_t tokens = upstream.shape()[0];
  const int64_t groups = std::ssize(bounds) - 1;
  std::vector<float> members(groups * tokens);
  for (int64_t group = 0; group < groups; ++group) {
    const auto row = members.begin() + group * tokens;
    std::fill(row + static_cast<int64_t>(bounds[group]),
              row + static_cast<int64_t>(bounds[group + 1]), 1);
  }
  const Tensor chooser = Tensor::of(members, upstream.device()).reshaped({groups, tokens});
  return flattened(matrix_product(chooser, upstream));
}

Backward widened_linear_rule(const WidenedLinear& /*op*/, Recording& made) {
  using Op = WidenedLinear;
  return [starts = made.save(made.in[Op::starts]), weight = made.in[Op::weight].weight(),
          for_x = made.needs(Op::x), for_bias = made.needs(Op::bias)](const Tensors& arriving) {
    Tensors leaving(Op::input_count);
    if (for_x) leaving[Op::x] = call(LinearBackward(), {arriving[0], starts, weight})[0];
    if (for_bias) leaving[Op::bias] = bias_gradient(arriving[0], starts);
    return leaving;
  };
}

// Gives activation(x · gateᵀ + bias) for two `weights`, and gates a second product for four.
Tensor composed_product(Activation activation, const Operand& x, const Operand& starts,
                        Inputs weights) {
  const auto product = [&](size_t i) {
    return call(WidenedLinear(), {x, starts, weights[i], weights[i + 1]})[0];
  };
  Tensor sums = product(0);
  if (weights.size() > 2 && weights[2].present()) {
    return call(Gate(activation), {sums, product(2)})[0];
  }
  return activation == Activation::none ? sums : call(Activate(activation), {sums})[0];
}

Tensors compose_linear(const Operator& op, Inputs in) {
  const auto& linear = static_cast<const Linear&>(op);
  Tensors out;
  for (size_t i = Linear::first_weight; i < in.size(); i += 2) {
    out.push_back(composed_product(linear.activation, in[Linear::x], {}, in.subspan(i, 2)));
  }
  return out;
}

Tensors compose_gated_linear(const Operator& op, Inputs in) {
  return {composed_product(static_cast<const GatedLinear&>(op).activation, in[GatedLinear::x], {},
                           in.subspan(GatedLinear::gate))};
}

Tensors compose_grouped_linear(const Operator& op, Inputs in) {
  using Op = GroupedLinear;
  return {composed_product(static_cast<const Op&>(op).activation, in[Op::x], in[Op::starts],
                           in.subspan(Op::weight))};
}

// With the heads outermost, each is a group.
Tensors compose_headwise_linear(const Operator& /*op*/, Inputs in) {
  const Tensor& x = in[HeadwiseLinear::x].tensor();
  const Weight& weight = in[HeadwiseLinear::weight].weight();
  const int64_t tokens = x.shape()[0];
  const int64_t heads = x.shape()[1] / weight.columns();
  std::vector<int32_t> starts(heads + 1);
  for (int64_t head = 0; head <= heads; ++head) starts[head] = static_cast<int32_t>(head * tokens);

  const Tensor by_head = dense(x.reshaped({tokens, heads, weight.columns()}).transposed(0, 1));
  const Tensor products =
      call(WidenedLinear(), {by_head.reshaped({heads * tokens, weight.columns()}),
                             Tensor::of(starts, x.device()),
                             weight,
                             {}})[0];
  return {dense(products.reshaped({heads, tokens, weight.rows() / heads}).transposed(0, 1))
              .reshaped({tokens, weight.rows()})};
}

}  // namespace

GradientRules product_rules() {
  return {rule_of<Gemm, gemm_rule>(),
          rule_of<WidenedLinear, widened_linear_rule>(),
          {.op = Linear::id, .compose = compose_linear},
          {.op = GatedLinear::id, .compose = compose_gated_linear},
          {.op = GroupedLinear::id, .compose = compose_grouped_linear},
          {.op = HeadwiseLinear::id, .compose = compose_headwise_linear}};
}

}  // namespace sprat::ops
