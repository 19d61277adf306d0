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
#include "sprat/ops/scatter.h"

namespace sprat {
namespace {

using OfTwo = ops::Binary::Function;

}  // namespace

// The two arguments of a function, as tensors on one device.
struct TermPair {
  TermPair(TensorOrNumber a, TensorOrNumber b) : left(a), right(b) { register_builtins(); }

  bool integers() const {
    const auto is_integer = [](const TensorOrNumber& term) {
      return term.tensor_ != nullptr ? term.tensor_->type() == DType::i32 : term.is_integer_;
    };
    return is_integer(left) && is_integer(right);
  }

  Device& device() const {
    const Tensor* tensor = left.tensor_ != nullptr ? left.tensor_ : right.tensor_;
    return tensor != nullptr ? checked(*tensor).device() : host();
  }

  Tensor in_floats(OfTwo function) const {
    const auto floats = [&](const TensorOrNumber& term) {
      return term.tensor_ != nullptr ? as_f32(*term.tensor_)
                                     : ops::filled({}, static_cast<float>(term.number_), device());
    };
    const Tensor a = floats(left);
    const Tensor b = floats(right);
    // The common case of a residual has wider kernels.
    const bool alike = a.shape() == b.shape() && a.contiguous() && b.contiguous();
    return function == OfTwo::add && alike ? ops::added(a, b) : ops::binary(function, a, b);
  }

  Tensor in_integers(OfTwo function) const {
    const auto shape_of = [](const TensorOrNumber& term) {
      return term.tensor_ != nullptr ? term.tensor_->shape() : Shape();
    };
    const Tensor result(DType::i32, ops::broadcast_shape(shape_of(left), shape_of(right)));
    const auto values = [&](const TensorOrNumber& term) {
      return term.tensor_ != nullptr
                 ? elements_of(term.tensor_->on(host()).expanded(result.shape()))
                 : std::vector<double>(result.shape().count(), term.number_);
    };
    const std::vector<double> a = values(left);
    const std::vector<double> b = values(right);
    for (size_t i = 0; i < a.size(); ++i) {
      const double value = ops::Binary(function).of(a[i], b[i]);
      if (value < INT32_MIN || value > INT32_MAX) {
        fail(Fault::argument, "the result {} does not fit in i32; convert to f32 first", value);
      }
      result.data<int32_t>()[i] = static_cast<int32_t>(value);
    }
    return result.on(device());
  }

  TensorOrNumber left;
  TensorOrNumber right;
};

namespace {

Tensor combined(OfTwo function, TensorOrNumber a, TensorOrNumber b) {
  const TermPair pair(a, b);
  return pair.integers() && function != OfTwo::divide ? pair.in_integers(function)
                                                      : pair.in_floats(function);
}

Tensor compared(OfTwo function, TensorOrNumber a, TensorOrNumber b) {
  const NoGrad paused;
  return TermPair(a, b).in_floats(function).to(DType::i8);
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

Tensor operator-(const Tensor& x) { return x * -1; }

Tensor operator+(TensorOrNumber a, TensorOrNumber b) { return combined(OfTwo::add, a, b); }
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

// An element that equals a limit has no gradient, which maximum() would only halve.
Tensor clamp(const Tensor& x, double least, double most) {
  const Tensor raised = where(x <= least, least, x);
  return where(raised >= most, most, raised);
}

Tensor where(const Tensor& condition, TensorOrNumber a, TensorOrNumber b) {
  const DType type = TermPair(a, b).integers() ? DType::i32 : DType::f32;
  const Tensor chosen = checked(condition).type() == DType::i8 ? condition : condition != 0;
  return combined(OfTwo::keep, a, chosen.to(type)) +
         combined(OfTwo::keep, b, (chosen == 0).to(type));
}

Tensor abs(const Tensor& x) { return ops::unary(ops::Unary::Function::abs, as_f32(x)); }
Tensor cos(const Tensor& x) { return ops::unary(ops::Unary::Function::cos, as_f32(x)); }
Tensor exp(const Tensor& x) { return ops::unary(ops::Unary::Function::exp, as_f32(x)); }
Tensor log(const Tensor& x) { return ops::unary(ops::Unary::Function::log, as_f32(x)); }
Tensor sin(const Tensor& x) { return ops::unary(ops::Unary::Function::sin, as_f32(x)); }
Tensor sqrt(const Tensor& x) { return ops::unary(ops::Unary::Function::sqrt, as_f32(x)); }

Tensor pow(const Tensor& x, double exponent) {
  return ops::unary(ops::Unary::Function::power, as_f32(x), static_cast<float>(exponent));
}

Tensor gelu(const Tensor& x) { return of_each(ops::Activate(Activation::gelu), x); }
Tensor gelu_tanh(const Tensor& x) { return of_each(ops::Activate(Activation::gelu_tanh), x); }
Tensor relu(const Tensor& x) { return ops::unary(ops::Unary::Function::relu, as_f32(x)); }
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

Tensor index_add(const Tensor& x, int64_t dim, const Tensor& indices, const Tensor& source) {
  const size_t dimension = dimension_of(x, dim);
  const Shape& listed = checked_indices(indices, "index_add's indices").shape();
  if (listed.rank() != 1 || checked(source).shape() != x.shape().with_size(dimension, listed[0])) {
    fail(Fault::argument, "index_add: indices {} and a source {} do not fit dimension {} of {}",
         listed.text(), source.shape().text(), dim, x.shape().text());
  }
  const Shape turned = x.transpose(0, dim).shape();
  const Tensor rows =
      as_f32(source).transpose(0, dim).reshape({listed[0], turned.with_rows(1).count()});
  const Tensor sums = call(ops::ScatterRows(turned[0]), {rows, indices.on(x.device())})[0];
  return as_f32(x) + sums.reshaped(turned).transpose(0, dim);
}

}  // namespace sprat
