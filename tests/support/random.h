#pragma once

#include <algorithm>
#include <cmath>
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
    if (format.encode != nullptr) {
      const std::vector<float> values = floats(rows * columns, spread);
      return {format, rows, columns, [&](int64_t row, std::byte* scratch) {
                format.encode(&values[row * columns], columns, scratch);
                return scratch;
              }};
    }
    const std::vector<std::byte> bytes = blocks(format, rows * columns);
    return {format, rows, columns,
            [&](int64_t row, std::byte*) { return bytes.data() + format.bytes(row * columns); }};
  }

  /// Blocks of arbitrary bits, whose largest values are all of about the same size.
  std::vector<std::byte> blocks(const Format& format, int64_t count) {
    std::vector<std::byte> bytes(format.bytes(count));
    std::vector<float> values(format.block_values);
    const auto tame = [&](const std::byte* block) {
      format.decode(block, format.block_values, values.data());
      const auto below = [](float most) { return [=](float x) { return std::abs(x) < most; }; };
      return std::ranges::all_of(values, below(4)) && !std::ranges::all_of(values, below(0.25F));
    };
    for (size_t start = 0; start < bytes.size(); start += format.block_bytes) {
      do {
        for (int i = 0; i < format.block_bytes; ++i)
          bytes[start + i] = static_cast<std::byte>(engine_());
      } while (!tame(&bytes[start]));
    }
    return bytes;
  }

 private:
  std::mt19937 engine_;
};

}  // namespace sprat
