// Random inputs for the operators that take any float type and strides.
#pragma once

#include "sprat/ops/examples/random.h"
#include "sprat/ops/images.h"

namespace sprat {

inline DType any_float_type(Random& random) {
  constexpr DType types[] = {DType::f32, DType::f16, DType::bf16};
  return types[random.between(0, 2)];
}

/// A view that may be stored with two dimensions exchanged, and with gaps after its rows.
inline Tensor any_view(Random& random, DType type, const Shape& shape, float spread = 1) {
  const size_t last = shape.rank() - 1;
  const auto one = static_cast<size_t>(random.between(0, static_cast<int>(last)));
  const size_t other = random.between(0, 1) == 0 || one == 0 ? last : one - 1;
  const Shape stored = shape.with_size(one, shape[other]).with_size(other, shape[one]);
  const int gap = random.between(0, 1) * random.between(0, 63);
  return random.tensor(type, stored.with_size(last, stored[last] + gap), spread)
      .narrowed(last, 0, stored[last])
      .transposed(one, other);
}

/// Such a view, or else images with their channels last.
inline Tensor any_images(Random& random, DType type, const Shape& shape) {
  if (random.between(0, 1) == 0) return any_view(random, type, shape);
  return ops::channels_first(random.tensor(type, ops::stored_shape(shape, true)));
}

}  // namespace sprat
