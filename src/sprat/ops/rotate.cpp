#include "sprat/ops/rotate.h"

#include <algorithm>

#include "sprat/base/error.h"

namespace sprat::ops {

std::vector<TensorType> Rotate::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[x], "x", DType::f32, {any, any});
  const Shape& table = expect_tensor(in[rotations], "rotations", DType::f32, {shape[0], 2, any});
  if (head_size < 1 || shape[1] % head_size != 0 || 2 * table[2] > head_size) {
    fail(Fault::argument, "{}: {} is not heads of size {} with {} pairs to turn", id, shape.text(),
         head_size, table[2]);
  }
  return {{DType::f32, shape}};
}

void Rotate::reference(Inputs in, Outputs out) const {
  const int64_t pairs = in[rotations].shape()[2];
  for (int64_t start = 0; start < out[0].shape().count(); start += head_size) {
    const float* rotation = in[rotations].data<float>() + start / out[0].shape()[1] * 2 * pairs;
    const float* head = in[x].data<float>() + start;
    std::copy_n(head, head_size, out[0].data<float>() + start);
    for (int64_t i = 0; i < pairs; ++i) {
      const double cosine = rotation[i];
      const double sine = backwards ? -rotation[pairs + i] : rotation[pairs + i];
      set_element(out[0], start + i, head[i] * cosine - head[pairs + i] * sine);
      set_element(out[0], start + pairs + i, head[pairs + i] * cosine + head[i] * sine);
    }
  }
}

}  // namespace sprat::ops
