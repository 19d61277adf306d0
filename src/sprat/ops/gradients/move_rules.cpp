// Operators that only move elements.
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/call.h"
#include "sprat/ops/columns.h"
#include "sprat/ops/general.h"
#include "sprat/ops/gradients/rule.h"
#include "sprat/ops/reorder.h"
#include "sprat/ops/scatter.h"
#include "sprat/ops/take_rows.h"

namespace sprat::ops {
namespace {

Backward copy_rule(const Copy& /*op*/, Recording& /*made*/) {
  return [](const Tensors& arriving) { return arriving; };
}

Tensors slice_as_copy(const Operator& op, Inputs in) {
  const auto& slice = static_cast<const SliceColumns&>(op);
  return {copied(in[SliceColumns::x].tensor().narrowed(1, slice.first, slice.count))};
}

Backward join_columns_rule(const JoinColumns& /*op*/, Recording& made) {
  return [left = made.in[JoinColumns::left].shape()[1]](const Tensors& arriving) -> Tensors {
    const Tensor& whole = arriving[0];
    return {whole.narrowed(1, 0, left), whole.narrowed(1, left, whole.shape()[1] - left)};
  };
}

Backward gather_columns_rule(const GatherColumns& /*op*/, Recording& made) {
  return [order = made.save(made.in[GatherColumns::order]),
          starts = made.save(made.in[GatherColumns::starts])](const Tensors& arriving) {
    return call(ScatterColumns(), {arriving[0], order, starts});
  };
}

Backward take_rows_rule(const TakeRows& /*op*/, Recording& made) {
  return [indices = made.save(made.in[TakeRows::indices]),
          table = made.in[TakeRows::table].shape()](const Tensors& arriving) -> Tensors {
    const Tensor rows = arriving[0].reshaped({indices.shape()[0], table.with_rows(1).count()});
    return {call(ScatterRows(table[0]), {rows, indices})[0].reshaped(table)};
  };
}

Backward scatter_rows_rule(const ScatterRows& /*op*/, Recording& made) {
  return [indices = made.save(made.in[ScatterRows::indices])](const Tensors& arriving) -> Tensors {
    // A negative index was skipped, so its row gets nothing.
    const Tensor places = call(Convert(DType::f32), {indices})[0];
    const Tensor rows = call(Convert(DType::i32), {unary(Unary::Function::relu, places)})[0];
    const Tensor counts = binary(Binary::Function::add, places, 1).reshaped({rows.shape()[0], 1});
    return {binary(Binary::Function::keep, call(TakeRows(), {arriving[0], rows})[0],
                   unary(Unary::Function::relu, counts))};
  };
}

// Both pad with zeros and drop padding, so each is the gradient of the other.
template <class Op, class Inverse>
Backward folding_rule(const Op& op, Recording& /*made*/) {
  return [inverse = Inverse(op.folding, DType::f32)](const Tensors& arriving) {
    return call(inverse, {arriving[0]});
  };
}

}  // namespace

GradientRules move_rules() {
  return {rule_of<Copy, copy_rule>(),
          {.op = SliceColumns::id, .compose = slice_as_copy},
          rule_of<JoinColumns, join_columns_rule>(),
          rule_of<GatherColumns, gather_columns_rule>(),
          rule_of<TakeRows, take_rows_rule>(),
          rule_of<ScatterRows, scatter_rows_rule>(),
          rule_of<Fold, folding_rule<Fold, Unfold>>(),
          rule_of<Unfold, folding_rule<Unfold, Fold>>()};
}

}  // namespace sprat::ops
