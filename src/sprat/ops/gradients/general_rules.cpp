// Where a function has a kink, its slope there is PyTorch's.
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/call.h"
#include "sprat/ops/general.h"
#include "sprat/ops/gradients/rule.h"

namespace sprat::ops {
namespace {

using Pairwise = Binary::Function;

Tensor negated(const Tensor& x) { return added(x, {}, -1); }

Tensor times(const Tensor& a, const Tensor& b) { return binary(Pairwise::multiply, a, b); }

// `kept` is the result for exp, relu and sqrt, and the input for the others.
Tensor through_unary(const Unary& op, const Tensor& kept, const Tensor& upstream) {
  using enum Unary::Function;
  switch (op.function) {
    case abs:
      return times(upstream,
                   binary(Pairwise::subtract, binary(Pairwise::less_equal, negated(kept), 0),
                          binary(Pairwise::less_equal, kept, 0)));
    case cos: return negated(times(upstream, unary(sin, kept)));
    case exp: return times(upstream, kept);
    case log: return binary(Pairwise::divide, upstream, kept);
    case power:
      if (op.exponent == 0) return filled(kept.shape(), 0, kept.device());
      return added(times(upstream, unary(power, kept, op.exponent - 1)), {}, op.exponent);
    case relu: return binary(Pairwise::keep, upstream, kept);
    case sin: return times(upstream, unary(cos, kept));
    default: return added(binary(Pairwise::divide, upstream, kept), {}, 0.5F);
  }
}

Backward unary_rule(const Unary& op, Recording& made) {
  using enum Unary::Function;
  const bool from_result = op.function == exp || op.function == relu || op.function == sqrt;
  return [op, kept = made.save(from_result ? made.out[0] : made.in[Unary::x])](
             const Tensors& arriving) { return Tensors{through_unary(op, kept, arriving[0])}; };
}

// The gradient of `winner` where the larger is chosen. Equal elements share it.
Tensor through_choice(const Tensor& winner, const Tensor& loser, const Tensor& upstream) {
  const Tensor share = added(binary(Pairwise::less, loser, winner),
                             binary(Pairwise::less_equal, loser, winner), 0.5F);
  return times(binary(Pairwise::keep, upstream, share), share);
}

// For a if `first`, and else for b, before the broadcast is undone. Undefined if it is zero.
Tensor through_binary(Pairwise function, bool first, const Tensor& a, const Tensor& b,
                      const Tensor& upstream) {
  using enum Binary::Function;
  switch (function) {
    case add: return upstream;
    case subtract: return first ? upstream : negated(upstream);
    case multiply: return times(upstream, first ? b : a);
    case divide: {
      const Tensor share = binary(divide, upstream, b);
      return first ? share : negated(times(share, binary(divide, a, b)));
    }
    case maximum: return first ? through_choice(a, b, upstream) : through_choice(b, a, upstream);
    case minimum: return first ? through_choice(b, a, upstream) : through_choice(a, b, upstream);
    case keep: return first ? binary(keep, upstream, b) : Tensor();
    default: return {};
  }
}

Backward binary_rule(const Binary& op, Recording& made) {
  using enum Binary::Function;
  const std::array needs = {made.needs(Binary::a), made.needs(Binary::b)};
  const Pairwise function = op.function;
  const bool chooses = function == maximum || function == minimum;
  const bool reads_a = chooses || ((function == multiply || function == divide) && needs[1]);
  const bool reads_b =
      chooses || function == divide || ((function == multiply || function == keep) && needs[0]);
  return [function, needs, a = made.save(reads_a ? made.in[Binary::a] : Operand()),
          b = made.save(reads_b ? made.in[Binary::b] : Operand()),
          shapes = std::array{made.in[Binary::a].shape(), made.in[Binary::b].shape()}](
             const Tensors& arriving) {
    Tensors leaving(Binary::input_count);
    for (size_t i = 0; i < leaving.size(); ++i) {
      if (needs[i]) leaving[i] = through_binary(function, i == Binary::a, a, b, arriving[0]);
      if (leaving[i].defined()) leaving[i] = summed_to(leaving[i], shapes[i]);
    }
    return leaving;
  };
}

Backward reduce_rule(const Reduce& op, Recording& made) {
  const Shape shape = made.in[Reduce::x].shape();
  const Shape kept = shape.with_size(1, 1);
  if (op.function == Reduce::Function::argmax) return {};
  if (op.function == Reduce::Function::sum) {
    return [shape, kept](const Tensors& arriving) {
      return Tensors{arriving[0].reshaped(kept).expanded(shape)};
    };
  }
  return [kept, x = made.save(made.in[Reduce::x]),
          largest = made.save(made.out[0])](const Tensors& arriving) {
    const Tensor ties = binary(Pairwise::equal, x, largest.reshaped(kept));
    const Tensor counts = call(Reduce(Reduce::Function::sum), {ties})[0];
    const Tensor shares = binary(Pairwise::divide, arriving[0], counts).reshaped(kept);
    return Tensors{binary(Pairwise::keep, shares, ties)};
  };
}

}  // namespace

GradientRules general_rules() {
  return {rule_of<Unary, unary_rule>(), rule_of<Binary, binary_rule>(),
          rule_of<Reduce, reduce_rule>()};
}

}  // namespace sprat::ops
