#include "sprat/ops/examples/random.h"

#include <algorithm>
#include <cmath>
#include "sprat/tensor/elements.h"

namespace sprat {

int Random::between(int least, int most) {
  return std::uniform_int_distribution(least, most)(engine_);
}

std::vector<float> Random::floats(int64_t count, float spread) {
  std::normal_distribution<float> normal(0, spread);
  std::vector<float> values(count);
  for (float& value : values) value = normal(engine_);
  return values;
}

std::vector<int32_t> Random::indices(int64_t count, int end) {
  std::vector<int32_t> values(count);
  for (int32_t& value : values) value = between(0, end - 1);
  return values;
}

Tensor Random::tensor(const Shape& shape, float spread) {
  return Tensor::of(floats(shape.count(), spread)).reshaped(shape);
}

Tensor Random::tensor(DType type, const Shape& shape, float spread) {
  Tensor rounded(type, shape);
  for (int64_t i = 0; const float value : floats(shape.count(), spread)) {
    set_element(rounded, i++, value);
  }
  return rounded;
}

Weight Random::weight(const Format& format, int64_t rows, int64_t columns, float spread) {
  return repeating_weight(format, rows, columns, spread, rows);
}

Weight Random::large_weight(const Format& format, int64_t rows, int64_t columns) {
  return repeating_weight(format, rows, columns, 1 / std::sqrt(static_cast<float>(columns)), 17);
}

Weight Random::repeating_weight(const Format& format, int64_t rows, int64_t columns, float spread,
                                int64_t period) {
  const int64_t count = period * columns;
  std::vector<std::byte> bytes(format.bytes(count));
  if (format.encode != nullptr) {
    format.encode(floats(count, spread).data(), count, bytes.data());
  } else {
    bytes = blocks(format, count);
  }
  return {format, rows, columns, [&](int64_t row, std::byte*) {
            return bytes.data() + format.bytes(row % period * columns);
          }};
}

std::vector<std::byte> Random::blocks(const Format& format, int64_t count) {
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

}  // namespace sprat
