#pragma once

#include <random>
#include <vector>

#include "sprat/tensor/tensor.h"
#include "sprat/tensor/weight.h"

namespace sprat {

/// Seeded test data.
class Random {
 public:
  explicit Random(uint32_t seed = 1) : engine_(seed) {}

  int between(int least, int most) { return std::uniform_int_distribution(least, most)(engine_); }

  std::vector<float> floats(int64_t count, float spread = 1) {
    std::normal_distribution<float> normal(0, spread);
    std::vector<float> values(count);
    for (float& value : values) value = normal(engine_);
    return values;
  }

  std::vector<int32_t> indices(int64_t count, int end) {
    std::vector<int32_t> values(count);
    for (int32_t& value : values) value = between(0, end - 1);
    return values;
  }

  Tensor tensor(const Shape& shape, float spread = 1) {
    return Tensor::of(floats(shape.count(), spread)).reshaped(shape);
  }

  Weight weight(const Format& format, int64_t rows, int64_t columns, float spread = 1) {
    return Weight::from_floats(format, rows, columns, floats(rows * columns, spread).data());
  }

 private:
  std::mt19937 engine_;
};

}  // namespace sprat
