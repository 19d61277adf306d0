// Public, through sprat/sprat.h. Making tensors: f32 unless they hold indices, and on the CPU
// unless a device is named, as `sprat devices` lists it.
#pragma once

#include "sprat/tensor/tensor.h"

namespace sprat {

/// A copy of `values`, as a vector or in a shape. A list in braces is always f32.
Tensor tensor(std::initializer_list<double> values);
Tensor tensor(std::span<const float> values);
Tensor tensor(std::span<const int32_t> values);
Tensor tensor(std::initializer_list<double> values, const Shape& shape);
Tensor tensor(std::span<const float> values, const Shape& shape);
Tensor tensor(std::span<const int32_t> values, const Shape& shape);

Tensor zeros(const Shape& shape, std::string_view device = "cpu");
Tensor ones(const Shape& shape, std::string_view device = "cpu");
Tensor full(const Shape& shape, double value, std::string_view device = "cpu");
Tensor eye(int64_t size);

/// i32, up to but not including `end`.
Tensor arange(int64_t end);
Tensor arange(int64_t start, int64_t end, int64_t step = 1);
/// `count` even steps, of which the last is `end`.
Tensor linspace(double start, double end, int64_t count);

/// Restarts the process's random numbers, which also initialise modules and drive dropout. They
/// then depend on these two numbers and the order of the draws, and never on the thread count or
/// the device. Give a step's number as `stream` to repeat that step alone. Both start as 0.
void manual_seed(uint64_t seed, uint64_t stream = 0);

/// Uniform in [0, 1), and standard normal.
Tensor rand(const Shape& shape, std::string_view device = "cpu");
Tensor randn(const Shape& shape, std::string_view device = "cpu");
/// i32: uniform from `low` up to but not including `high`, and 0 to count - 1 in a random order.
Tensor randint(int64_t low, int64_t high, const Shape& shape);
Tensor randperm(int64_t count);

}  // namespace sprat
