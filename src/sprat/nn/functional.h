// Short names for the calls that many layers make.
#pragma once

#include "sprat/ops/call.h"
#include "sprat/ops/columns.h"
#include "sprat/ops/elementwise.h"
#include "sprat/ops/take_rows.h"

namespace sprat::nn {

inline Tensor add(const Tensor& a, const Tensor& b, float scale = 1) {
  return call(ops::ScaledSum(scale), {a, b})[0];
}

inline Tensor scaled(const Tensor& x, float scale) { return scale == 1 ? x : add(x, {}, scale); }

inline Tensor gate(Activation activation, const Tensor& gates, const Tensor& values) {
  return call(ops::Gate(activation), {gates, values})[0];
}

inline Tensor take_rows(Operand table, const Tensor& indices) {
  return call(ops::TakeRows(), {table, indices})[0];
}

inline Tensor join_columns(const Tensor& left, const Tensor& right) {
  return call(ops::JoinColumns(), {left, right})[0];
}

/// A view of the same elements in rows of `width`.
inline Tensor in_rows_of(const Tensor& x, int64_t width) {
  return x.reshaped({x.shape().count() / width, width});
}

}  // namespace sprat::nn
