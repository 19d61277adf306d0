#include "sprat/api/creation.h"

#include <cmath>
#include <numbers>

#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/draws.h"

namespace sprat {
namespace {

// Of f32 or i32, whichever value(position) gives.
template <class Value>
Tensor generated(const Shape& shape, const Value& value) {
  using Element = decltype(value(0));
  Tensor all(std::is_integral_v<Element> ? DType::i32 : DType::f32, shape);
  parallel_ranges(shape.count(), 1 << 14, [&](int64_t first, int64_t end) {
    for (int64_t i = first; i < end; ++i) all.data<Element>()[i] = value(i);
  });
  return all;
}

void expect_i32_bounds(std::string_view function, int64_t start, int64_t end) {
  if (std::min(start, end) >= INT32_MIN && std::max(start, end) <= INT32_MAX) return;
  fail(Fault::argument, "{}: expected bounds that fit in i32, not {} and {}", function, start, end);
}

}  // namespace

Tensor tensor(std::initializer_list<double> values) {
  return Tensor::of(std::vector<float>(values.begin(), values.end()));
}

Tensor tensor(std::span<const float> values) { return Tensor::of(values); }

Tensor tensor(std::span<const int32_t> values) { return Tensor::of(values); }

Tensor tensor(std::initializer_list<double> values, const Shape& shape) {
  return tensor(values).reshape(shape);
}

Tensor tensor(std::span<const float> values, const Shape& shape) {
  return tensor(values).reshape(shape);
}

Tensor tensor(std::span<const int32_t> values, const Shape& shape) {
  return tensor(values).reshape(shape);
}

Tensor zeros(const Shape& shape, std::string_view device) { return full(shape, 0, device); }

Tensor ones(const Shape& shape, std::string_view device) { return full(shape, 1, device); }

Tensor full(const Shape& shape, double value, std::string_view device) {
  register_builtins();
  return ops::filled(shape, static_cast<float>(value), open_device(device));
}

Tensor eye(int64_t size) {
  return generated({size, size}, [&](int64_t i) { return i % (size + 1) == 0 ? 1.0F : 0.0F; });
}

Tensor arange(int64_t end) { return arange(0, end); }

Tensor arange(int64_t start, int64_t end, int64_t step) {
  expect_i32_bounds("arange", start, end);
  if (step == 0) fail(Fault::argument, "arange: the step should not be 0");
  const double count = std::ceil(static_cast<double>(end - start) / static_cast<double>(step));
  return generated({static_cast<int64_t>(std::max(count, 0.0))},
                   [&](int64_t i) { return static_cast<int32_t>(start + i * step); });
}

Tensor linspace(double start, double end, int64_t count) {
  return generated({count}, [&](int64_t i) {
    const auto steps = static_cast<double>(std::max<int64_t>(count - 1, 1));
    return static_cast<float>(std::lerp(start, end, static_cast<double>(i) / steps));
  });
}

void manual_seed(uint64_t seed, uint64_t stream) { Draws::replace({seed, stream}); }

Tensor rand(const Shape& shape, std::string_view device) {
  const auto uniform = [key = Draws::next_key()](int64_t i) {
    return static_cast<float>(Draws::bits(key, i) >> 40) * 0x1p-24F;
  };
  return generated(shape, uniform).to(device);
}

// Box and Muller's method, on the two halves of the bits.
Tensor randn(const Shape& shape, std::string_view device) {
  const auto normal = [key = Draws::next_key()](int64_t i) {
    const uint64_t bits = Draws::bits(key, i);
    const double radius = std::sqrt(-2 * std::log((static_cast<double>(bits >> 32) + 1) * 0x1p-32));
    const double turns = static_cast<uint32_t>(bits) * 0x1p-32;
    return static_cast<float>(radius * std::cos(2 * std::numbers::pi * turns));
  };
  return generated(shape, normal).to(device);
}

Tensor randint(int64_t low, int64_t high, const Shape& shape) {
  expect_i32_bounds("randint", low, high);
  if (low >= high) fail(Fault::argument, "randint: there is nothing from {} up to {}", low, high);
  return generated(shape, [&, key = Draws::next_key()](int64_t i) {
    return static_cast<int32_t>(low + Draws::bits(key, i) % (high - low));
  });
}

Tensor randperm(int64_t count) {
  if (count < 0) fail(Fault::argument, "randperm: the count should be 0 or more, not {}", count);
  Tensor order = arange(count);
  const uint64_t key = Draws::next_key();
  for (int64_t i = 1; i < count; ++i) {
    std::swap(order.data<int32_t>()[i], order.data<int32_t>()[Draws::bits(key, i) % (i + 1)]);
  }
  return order;
}

}  // namespace sprat
