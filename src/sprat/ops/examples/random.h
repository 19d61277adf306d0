#pragma once

#include <random>
#include <vector>

#include "sprat/tensor/tensor.h"
#include "sprat/tensor/weight.h"

namespace sprat {

/// Seeded data for examples and tests. Floats are normal, with the deviation `spread`.
class Random {
 public:
  explicit Random(uint32_t seed = 1) : engine_(seed) {}

  int between(int least, int most);
  std::vector<float> floats(int64_t count, float spread = 1);
  std::vector<int32_t> indices(int64_t count, int end);
  Tensor tensor(const Shape& shape, float spread = 1);
  /// The same, rounded to a float type.
  Tensor tensor(DType type, const Shape& shape, float spread = 1);
  Weight weight(const Format& format, int64_t rows, int64_t columns, float spread = 1);
  /// Repeats a few rows, so it is quick to make and good only for timing.
  Weight large_weight(const Format& format, int64_t rows, int64_t columns);

  /// Blocks of arbitrary bits, whose largest values are all of about the same size.
  std::vector<std::byte> blocks(const Format& format, int64_t count);

 private:
  Weight repeating_weight(const Format& format, int64_t rows, int64_t columns, float spread,
                          int64_t period);

  std::mt19937 engine_;
};

}  // namespace sprat
