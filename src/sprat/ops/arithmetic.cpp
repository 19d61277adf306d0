#include "sprat/ops/arithmetic.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/ops/call.h"
#include "sprat/ops/elementwise.h"
#include "sprat/ops/gemm.h"
#include "sprat/ops/reorder.h"

namespace sprat::ops {
namespace {

void expect_equal_shapes(const Tensor& a, const Tensor& b) {
  if (a.shape() == b.shape()) return;
  fail(Fault::argument, "expected equal shapes, not {} and {}", a.shape().text(), b.shape().text());
}

// A product with ones adds in a fixed order, on any device.
Tensor summed_along(const Tensor& x, size_t dimension) {
  int64_t outer = 1;
  int64_t inner = 1;
  for (size_t i = 0; i < x.shape().rank(); ++i) {
    if (i != dimension) (i < dimension ? outer : inner) *= x.shape()[i];
  }
  const int64_t count = x.shape()[dimension];
  const Tensor ones = filled({1, count}, 1, x.device());
  const Tensor sums = inner == 1
                          ? matrix_product(x.reshaped({outer, count}), ones.reshaped({count, 1}))
                          : matrix_product(ones, x.reshaped({outer, count, inner}));
  return sums.reshaped(x.shape().with_size(dimension, 1));
}

}  // namespace

Tensor filled(const Shape& shape, float value, Device& device) {
  Tensor all(DType::f32, shape);
  std::fill_n(all.data<float>(), shape.count(), value);
  return all.on(device);
}

Tensor copied(const Tensor& x) { return cloned(x, DType::f32); }

Tensor cloned(const Tensor& x) { return cloned(x, x.type()); }

Tensor cloned(const Tensor& x, DType type) {
  Tensor copy(type, x.shape(), x.device());
  call(Copy(), {x, copy});
  return copy;
}

Tensor dense(const Tensor& x) {
  return !x.defined() || (x.type() == DType::f32 && x.contiguous()) ? x : copied(x);
}

Tensor one_row(const Tensor& x) { return dense(x).reshaped({1, x.shape().count()}); }

Tensor flattened(const Tensor& x) { return dense(x).reshaped({x.shape().count()}); }

Tensor added(const Tensor& a, const Tensor& b, float scale) {
  if (!a.defined()) return b.defined() ? added(b, a, scale) : a;
  if (!b.defined() && scale == 1) return dense(a);
  if (b.defined()) expect_equal_shapes(a, b);
  return call(ScaledSum(scale), {one_row(a), b.defined() ? one_row(b) : b})[0].reshaped(a.shape());
}

Tensor multiplied(const Tensor& a, const Tensor& b) {
  if (b.shape().count() != 1) expect_equal_shapes(a, b);
  return call(Gate(Activation::none), {one_row(b), one_row(a)})[0].reshaped(a.shape());
}

Tensor matrix_product(const Tensor& a, const Tensor& b, float alpha) {
  return call(Gemm(DType::f32, alpha), {a, b, {}, {}})[0];
}

Tensor summed_to(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x.type() == DType::f32 ? x : dense(x);
  if (!shape.broadcasts_to(x.shape())) {
    fail(Fault::argument, "cannot sum {} to {}", x.shape().text(), shape.text());
  }
  const size_t leading = x.shape().rank() - shape.rank();
  Tensor sum = dense(x);
  for (size_t i = 0; i < x.shape().rank(); ++i) {
    if (x.shape()[i] != (i < leading ? 1 : shape[i - leading])) sum = summed_along(sum, i);
  }
  return sum.reshaped(shape);
}

}  // namespace sprat::ops
