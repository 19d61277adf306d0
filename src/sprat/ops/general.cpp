#include "sprat/ops/general.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/call.h"

namespace sprat::ops {
namespace {

const Shape& shape_of_f32(std::string_view op, const Operand& input) {
  if (!input.is_tensor() || input.tensor().type() != DType::f32) {
    fail(Fault::argument, "{}: expected an f32 tensor, not {}", op, input.text());
  }
  return input.shape();
}

double value_of(const Unary& op, double x) {
  using enum Unary::Function;
  switch (op.function) {
    case abs: return std::abs(x);
    case cos: return std::cos(x);
    case exp: return std::exp(x);
    case log: return std::log(x);
    case power: return std::pow(x, op.exponent);
    case relu: return x < 0 ? 0 : x;
    case sin: return std::sin(x);
    default: return std::sqrt(x);
  }
}

}  // namespace

std::vector<TensorType> Unary::infer(Inputs in) const {
  expect_count(in, input_count);
  return {{DType::f32, shape_of_f32(id, in[x])}};
}

void Unary::reference(Inputs in, Outputs out) const {
  for (int64_t i = 0; i < out[0].shape().count(); ++i) {
    set_element(out[0], i, value_of(*this, element(in[x].tensor(), i)));
  }
}

double Binary::of(double left, double right) const {
  using enum Function;
  switch (function) {
    case add: return left + right;
    case subtract: return left - right;
    case multiply: return left * right;
    case divide: return left / right;
    case maximum: return std::isunordered(left, right) ? NAN : std::max(left, right);
    case minimum: return std::isunordered(left, right) ? NAN : std::min(left, right);
    case less: return left < right ? 1 : 0;
    case less_equal: return left <= right ? 1 : 0;
    case equal: return left == right ? 1 : 0;
    case not_equal: return left != right ? 1 : 0;
    default: return right != 0 ? left : 0;
  }
}

std::vector<TensorType> Binary::infer(Inputs in) const {
  expect_count(in, input_count);
  return {{DType::f32, broadcast_shape(shape_of_f32(id, in[a]), shape_of_f32(id, in[b]))}};
}

void Binary::reference(Inputs in, Outputs out) const {
  const Tensor left = in[a].tensor().expanded(out[0].shape());
  const Tensor right = in[b].tensor().expanded(out[0].shape());
  for (int64_t i = 0; i < out[0].shape().count(); ++i) {
    set_element(out[0], i, of(element(left, i), element(right, i)));
  }
}

std::vector<TensorType> Reduce::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[x], "x", DType::f32, {any, any, any});
  if (function != Function::sum && (shape[1] == 0 || shape[1] > INT32_MAX)) {
    fail(Fault::argument, "cannot find the largest of {} elements", shape[1]);
  }
  return {{function == Function::argmax ? DType::i32 : DType::f32, {shape[0], shape[2]}}};
}

void Reduce::reference(Inputs in, Outputs out) const {
  const Shape& shape = in[x].shape();
  for (int64_t i = 0; i < out[0].shape().count(); ++i) {
    const auto at = [&](int64_t k) {
      return element(in[x].tensor(), {i / shape[2], k, i % shape[2]});
    };
    double sum = 0;
    int64_t best = 0;
    for (int64_t k = 0; k < shape[1]; ++k) {
      sum += at(k);
      if (!std::isnan(at(best)) && !(at(k) <= at(best))) best = k;
    }
    set_element(out[0], i,
                function == Function::sum   ? sum
                : function == Function::max ? at(best)
                                            : static_cast<double>(best));
  }
}

std::vector<TensorType> Convert::infer(Inputs in) const {
  expect_count(in, input_count);
  const auto fits = [](DType each) { return each == DType::f32 || !is_float(each); };
  if (!in[x].is_tensor() || !fits(in[x].tensor().type()) || !fits(type) ||
      in[x].tensor().type() == type) {
    fail(Fault::argument, "{}: expected two of f32, f64, i32 and i8, not {} and {}", id,
         in[x].text(), name_of(type));
  }
  return {{type, in[x].shape()}};
}

void Convert::reference(Inputs in, Outputs out) const {
  const bool is_whole = type == DType::i8 || type == DType::i32;
  const double most = type == DType::i8 ? INT8_MAX : INT32_MAX;
  for (int64_t i = 0; i < out[0].shape().count(); ++i) {
    double value = element(in[x].tensor(), i);
    if (is_whole) value = std::isnan(value) ? 0 : std::clamp(value, -most - 1, most);
    set_element(out[0], i, value);
  }
}

Shape broadcast_shape(const Shape& a, const Shape& b) {
  const bool a_leads = a.rank() >= b.rank();
  const Shape& other = a_leads ? b : a;
  Shape both = a_leads ? a : b;
  for (size_t i = both.rank() - other.rank(); const int64_t size : other.sizes()) {
    if (both[i] == 1) both = both.with_size(i, size);
    ++i;
  }
  if (!other.broadcasts_to(both)) {
    fail(Fault::argument, "the shapes {} and {} do not broadcast", a.text(), b.text());
  }
  return both;
}

Tensor unary(Unary::Function function, const Tensor& x, float exponent) {
  return call(Unary(function, exponent), {x})[0];
}

Tensor binary(Binary::Function function, const Tensor& a, const Tensor& b) {
  return call(Binary(function), {a, b})[0];
}

Tensor binary(Binary::Function function, const Tensor& a, float b) {
  return binary(function, a, filled({}, b, a.device()));
}

}  // namespace sprat::ops
