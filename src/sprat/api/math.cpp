#include "sprat/api/math.h"

#include <algorithm>
#include <cmath>

#include "sprat/api/arguments.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/nn/functional.h"
#include "sprat/ops/activate.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/general.h"
#include "sprat/ops/no_grad.h"
#include "sprat/ops/reorder.h"

namespace sprat {
namespace {

using OfOne = ops::Unary::Function;
using OfTwo = ops::Binary::Function;

Tensor combined(OfTwo function, TensorOrNumber a, TensorOrNumber b) {
  return ops::binary(function, a.beside(b), b.beside(a));
}

Tensor compared(OfTwo function, TensorOrNumber a, TensorOrNumber b) {
  const NoGrad paused;
  return combined(function, a, b).to(DType::i8);
}

// For the operators that take a matrix.
Tensor of_each(const Operator& op, const Tensor& x) {
  return call(op, {ops::one_row(as_f32(x))})[0].reshaped(x.shape());
}

// What to subtract so that no exp() overflows. It cancels, so it needs no gradient.
Tensor finite_largest(const Tensor& x, int64_t dim) {
  const NoGrad paused;
  if (x.size(dim) == 0) return x.sum(dim, true);
  const Tensor largest = x.max(dim, true);
  return ops::binary(OfTwo::keep, largest, ops::binary(OfTwo::less, abs(largest), INFINITY));
}

// In halves, so that each element is copied only a logarithm of their number of times.
Tensor joined_columns(std::span<const Tensor> matrices) {
  if (matrices.size() == 1) return matrices[0];
  const size_t half = matrices.size() / 2;
  return nn::join_columns(joined_columns(matrices.first(half)),
                          joined_columns(matrices.subspan(half)));
}

Shape joined_shape(const std::vector<Tensor>& tensors, size_t dimension) {
  const Shape others = tensors[0].shape().with_size(dimension, 0);
  int64_t total = 0;
  for (const Tensor& x : tensors) {
    if (checked(x).shape().rank() != others.rank() || x.shape().with_size(dimension, 0) != others) {
      fail(Fault::argument, "cannot join {} and {} along dimension {}", tensors[0].shape().text(),
           x.shape().text(), dimension);
    }
    total += x.shape()[dimension];
  }
  return others.with_size(dimension, total);
}

}  // namespace

Tensor TensorOrNumber::beside(const TensorOrNumber& other) const {
  if (tensor_ != nullptr) return as_f32(*tensor_);
  register_builtins();
  return ops::filled({}, static_cast<float>(number_),
                     other.tensor_ != nullptr ? checked(*other.tensor_).device() : host());
}

Tensor operator-(const Tensor& x) { return x * -1; }

Tensor operator+(TensorOrNumber a, TensorOrNumber b) {
  const Tensor left = a.beside(b);
  const Tensor right = b.beside(a);
  // The common case of a residual has wider kernels.
  const bool alike = left.shape() == right.shape() && left.contiguous() && right.contiguous();
  return alike ? ops::added(left, right) : ops::binary(OfTwo::add, left, right);
}

Tensor operator-(TensorOrNumber a, TensorOrNumber b) { return combined(OfTwo::subtract, a, b); }
Tensor operator*(TensorOrNumber a, TensorOrNumber b) { return combined(OfTwo::multiply, a, b); }
Tensor operator/(TensorOrNumber a, TensorOrNumber b) { return combined(OfTwo::divide, a, b); }

Tensor operator<(TensorOrNumber a, TensorOrNumber b) { return compared(OfTwo::less, a, b); }
Tensor operator<=(TensorOrNumber a, TensorOrNumber b) { return compared(OfTwo::less_equal, a, b); }
Tensor operator>(TensorOrNumber a, TensorOrNumber b) { return b < a; }
Tensor operator>=(TensorOrNumber a, TensorOrNumber b) { return b <= a; }
Tensor operator==(TensorOrNumber a, TensorOrNumber b) { return compared(OfTwo::equal, a, b); }
Tensor operator!=(TensorOrNumber a, TensorOrNumber b) { return compared(OfTwo::not_equal, a, b); }

Tensor maximum(TensorOrNumber a, TensorOrNumber b) { return combined(OfTwo::maximum, a, b); }
Tensor minimum(TensorOrNumber a, TensorOrNumber b) { return combined(OfTwo::minimum, a, b); }

// An element that equals a limit keeps its whole gradient, which maximum() would halve.
Tensor clamp(const Tensor& x, double least, double most) {
  const Tensor raised = where(x < least, least, x);
  return where(raised > most, most, raised);
}

Tensor where(const Tensor& condition, TensorOrNumber a, TensorOrNumber b) {
  const Tensor chosen = as_f32(condition.detach());
  return combined(OfTwo::keep, a, chosen) +
         combined(OfTwo::keep, b, ops::binary(OfTwo::equal, chosen, 0));
}

Tensor abs(const Tensor& x) { return ops::unary(OfOne::abs, as_f32(x)); }
Tensor cos(const Tensor& x) { return ops::unary(OfOne::cos, as_f32(x)); }
Tensor exp(const Tensor& x) { return ops::unary(OfOne::exp, as_f32(x)); }
Tensor log(const Tensor& x) { return ops::unary(OfOne::log, as_f32(x)); }
Tensor sin(const Tensor& x) { return ops::unary(OfOne::sin, as_f32(x)); }
Tensor sqrt(const Tensor& x) { return ops::unary(OfOne::sqrt, as_f32(x)); }

Tensor pow(const Tensor& x, double exponent) {
  return ops::unary(OfOne::power, as_f32(x), static_cast<float>(exponent));
}

Tensor gelu(const Tensor& x) { return of_each(ops::Activate(Activation::gelu), x); }
Tensor gelu_tanh(const Tensor& x) { return of_each(ops::Activate(Activation::gelu_tanh), x); }
Tensor relu(const Tensor& x) { return ops::unary(OfOne::relu, as_f32(x)); }
Tensor sigmoid(const Tensor& x) { return of_each(ops::Activate(Activation::sigmoid), x); }
Tensor silu(const Tensor& x) { return of_each(ops::Activate(Activation::silu), x); }
Tensor tanh(const Tensor& x) { return of_each(ops::SoftCap(1), x); }

Tensor softmax(const Tensor& x, int64_t dim) {
  const Tensor powers = exp(x - finite_largest(x, dim));
  return powers / powers.sum(dim, true);
}

Tensor log_softmax(const Tensor& x, int64_t dim) {
  const Tensor lowered = x - finite_largest(x, dim);
  return lowered - log(exp(lowered).sum(dim, true));
}

Tensor logsumexp(const Tensor& x, int64_t dim, bool keepdim) {
  const Tensor largest = finite_largest(x, dim);
  const Tensor kept = log(exp(x - largest).sum(dim, true)) + largest;
  return keepdim ? kept : kept.squeeze(dim);
}

Tensor matmul(const Tensor& a, const Tensor& b) {
  const size_t left = checked(a).shape().rank();
  const size_t right = checked(b).shape().rank();
  if (left == 0 || right == 0 || a.size(-1) != b.size(right == 1 ? 0 : -2)) {
    fail(Fault::argument, "cannot multiply the matrices {} and {}", a.shape().text(),
         b.shape().text());
  }
  if (right == 1) return matmul(a, b.unsqueeze(1)).squeeze(-1);
  if (left == 1) return matmul(a.unsqueeze(0), b).squeeze(-2);
  return ops::matrix_product(as_f32(a), as_f32(b));
}

Tensor cat(const std::vector<Tensor>& tensors, int64_t dim) {
  if (tensors.empty()) fail(Fault::argument, "there are no tensors to join");
  const size_t dimension = dimension_of(tensors[0], dim);
  const Shape shape = joined_shape(tensors, dimension);
  const auto differs = [&](const Tensor& x) { return x.type() != tensors[0].type(); };
  const DType type = std::ranges::any_of(tensors, differs) ? DType::f32 : tensors[0].type();
  if (tensors.size() == 1) return tensors[0].clone();
  if (is_float(type)) {
    std::vector<Tensor> matrices;
    matrices.reserve(tensors.size());
    for (const Tensor& x : tensors) matrices.push_back(around(as_f32(x), dimension).flatten(1));
    return joined_columns(matrices).reshaped(shape).to(type);
  }
  Tensor whole(type, shape, tensors[0].device());
  for (int64_t first = 0; const Tensor& x : tensors) {
    call(ops::Copy(), {x, whole.narrowed(dimension, first, x.size(dim))});
    first += x.size(dim);
  }
  return whole;
}

Tensor stack(const std::vector<Tensor>& tensors, int64_t dim) {
  std::vector<Tensor> slices = tensors;
  for (Tensor& x : slices) x = x.unsqueeze(dim);
  return cat(slices, dim);
}

Tensor gather(const Tensor& x, int64_t dim, const Tensor& indices) {
  const size_t dimension = dimension_of(x, dim);
  const Shape& wanted = checked_indices(indices, "gather's indices").shape();
  bool fits = wanted.rank() == x.shape().rank() && x.shape().count() <= INT32_MAX;
  for (size_t i = 0; fits && i < wanted.rank(); ++i) {
    fits = i == dimension || wanted[i] <= x.shape()[i];
  }
  if (!fits) {
    fail(Fault::argument, "gather: indices {} do not fit dimension {} of {}", wanted.text(), dim,
         x.shape().text());
  }
  std::vector<int32_t> places = indices.to_vector<int32_t>();
  for (int64_t position = 0; int32_t& place : places) {
    int64_t offset = 0;
    int64_t stride = 1;
    int64_t rest = position++;
    for (size_t i = wanted.rank(); i-- > 0; rest /= wanted[i], stride *= x.shape()[i]) {
      offset += stride *
                (i == dimension ? checked_index(place, x.shape()[i], "index") : rest % wanted[i]);
    }
    place = static_cast<int32_t>(offset);
  }
  return x.flatten()[Tensor::of(places).reshaped(wanted)];
}

}  // namespace sprat
