#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "sprat/backends/cpu/algorithms.h"
#include "sprat/backends/cpu/float_views.h"
#include "sprat/base/sizes.h"
#include "sprat/ops/general.h"

namespace sprat::cpu {
namespace {

Numerics plain_loops() { return {.tag = "scalar"}; }

// In blocks of a constant length, which the compiler turns into vectors even at -O2.
template <class Value>
void fill_run(float* __restrict target, int64_t count, const Value& value) {
  constexpr int64_t block = 8;
  int64_t i = 0;
  for (; i + block <= count; i += block) {
    std::array<float, block> values;
#pragma GCC unroll 8
    for (int64_t j = 0; j < block; ++j) values[j] = value(i + j);
    std::ranges::copy(values, target + i);
  }
  for (; i < count; ++i) target[i] = value(i);
}

template <class Function>
void map_elements(const Tensor& x, const Tensor& out, Function function) {
  for_each_run(out, [&](int64_t at, int64_t count) {
    const float* source = x.data<float>() + at;
    fill_run(out.data<float>() + at, count, [=](int64_t i) { return function(source[i]); });
  });
}

void run_unary(const ops::Unary& op, Inputs in, Outputs out) {
  using enum ops::Unary::Function;
  const auto map = [&](auto function) {
    map_elements(in[ops::Unary::x].tensor(), out[0], function);
  };
  switch (op.function) {
    case abs: return map([](float x) { return std::abs(x); });
    case cos: return map([](float x) { return std::cos(x); });
    case exp: return map([](float x) { return std::exp(x); });
    case log: return map([](float x) { return std::log(x); });
    case relu: return map([](float x) { return x < 0 ? 0 : x; });
    case sin: return map([](float x) { return std::sin(x); });
    case sqrt: return map([](float x) { return std::sqrt(x); });
    case power:
      if (op.exponent == 1) return map([](float x) { return x; });
      if (op.exponent == 2) return map([](float x) { return x * x; });
      return map([exponent = op.exponent](float x) { return std::pow(x, exponent); });
  }
}

// The longest runs of a result along which both inputs move by constant steps.
struct PairedRows {
  PairedRows(const Tensor& a, const Tensor& b) {
    for (size_t i = a.shape().rank(); i-- > 0; length *= a.shape()[i]) {
      if (a.shape()[i] == 1) continue;
      if (length == 1) {
        a_step = a.stride(i);
        b_step = b.stride(i);
      }
      if (a.stride(i) != length * a_step || b.stride(i) != length * b_step) break;
    }
  }

  int64_t length = 1;
  int64_t a_step = 0;
  int64_t b_step = 0;
};

template <class Function>
void map_pairs(const Tensor& a, const Tensor& b, const Tensor& out, Function function) {
  const PairedRows rows(a, b);
  const auto map_part = [&](int64_t at, int64_t count) {
    const float* left = a.data<float>() + offset_of(a, at);
    const float* right = b.data<float>() + offset_of(b, at);
    const auto with_steps = [&](auto left_step, auto right_step) {
      fill_run(out.data<float>() + at, count,
               [=](int64_t i) { return function(left[i * left_step], right[i * right_step]); });
    };
    const std::integral_constant<int64_t, 0> zero;
    const std::integral_constant<int64_t, 1> one;
    if (rows.a_step == 1 && rows.b_step == 1) return with_steps(one, one);
    if (rows.a_step == 1 && rows.b_step == 0) return with_steps(one, zero);
    with_steps(rows.a_step, rows.b_step);
  };
  for_each_run(out, [&](int64_t first, int64_t count) {
    for (int64_t at = first; at < first + count;) {
      const int64_t part = std::min(first + count - at, rows.length - at % rows.length);
      map_part(at, part);
      at += part;
    }
  });
}

void run_binary(const ops::Binary& op, Inputs in, Outputs out) {
  using enum ops::Binary::Function;
  const Tensor left = in[ops::Binary::a].tensor().expanded(out[0].shape());
  const Tensor right = in[ops::Binary::b].tensor().expanded(out[0].shape());
  const auto map = [&](auto function) { map_pairs(left, right, out[0], function); };
  switch (op.function) {
    case add: return map(std::plus());
    case subtract: return map(std::minus());
    case multiply: return map(std::multiplies());
    case divide: return map(std::divides());
    case maximum: return map([](float a, float b) { return a > b || std::isnan(a) ? a : b; });
    case minimum: return map([](float a, float b) { return a < b || std::isnan(a) ? a : b; });
    case less: return map(std::less());
    case less_equal: return map(std::less_equal());
    case equal: return map(std::equal_to());
    case not_equal: return map(std::not_equal_to());
    case keep: return map([](float a, float b) { return b != 0 ? a : 0; });
  }
}

constexpr int64_t most_reduced_columns = 256;

// Reduces `columns` neighbours, each of `count` elements that lie `step` apart, to `out` at `at`.
void reduce_columns(ops::Reduce::Function function, const float* x, int64_t count, int64_t step,
                    int64_t columns, const Tensor& out, int64_t at) {
  if (function == ops::Reduce::Function::sum) {
    std::array<double, most_reduced_columns> sums;
    std::fill_n(sums.begin(), columns, 0);
    for (int64_t k = 0; k < count; ++k) {
      for (int64_t j = 0; j < columns; ++j) sums[j] += x[k * step + j];
    }
    std::copy_n(sums.begin(), columns, out.data<float>() + at);
    return;
  }
  for (int64_t j = 0; j < columns; ++j) {
    int32_t best = 0;
    float largest = x[j];
    for (int32_t k = 1; k < count && !std::isnan(largest); ++k) {
      if (x[k * step + j] <= largest) continue;
      largest = x[k * step + j];
      best = k;
    }
    if (function == ops::Reduce::Function::max) {
      out.data<float>()[at + j] = largest;
    } else {
      out.data<int32_t>()[at + j] = best;
    }
  }
}

void run_reduce(const ops::Reduce& op, Inputs in, Outputs out) {
  const Tensor& x = in[ops::Reduce::x].tensor();
  const int64_t count = x.shape()[1];
  const int64_t inner = x.shape()[2];
  const int64_t across = ceil_div(inner, most_reduced_columns);
  const auto reduce_blocks = [&](int64_t first, int64_t end) {
    for (int64_t block = first; block < end; ++block) {
      const int64_t row = block / across;
      const int64_t column = block % across * most_reduced_columns;
      reduce_columns(op.function, x.data<float>() + row * count * inner + column, count, inner,
                     std::min(most_reduced_columns, inner - column), out[0], row * inner + column);
    }
  };
  parallel_ranges(x.shape()[0] * across,
                  rows_per_task(count * std::min(inner, most_reduced_columns)), reduce_blocks);
}

}  // namespace

Algorithm threaded_unary(const InstructionSet&) {
  return make_algorithm<ops::Unary>("threaded", plain_loops(), run_unary);
}

Algorithm threaded_binary(const InstructionSet&) {
  return make_algorithm<ops::Binary>("threaded", plain_loops(), run_binary);
}

Algorithm threaded_reduce(const InstructionSet&) {
  return make_algorithm<ops::Reduce>("threaded", plain_loops(), run_reduce);
}

}  // namespace sprat::cpu
