#include "sprat/ops/rotations.h"

#include <cmath>

namespace sprat::ops {

std::vector<TensorType> Rotations::infer(Inputs in) const {
  expect_count(in, input_count);
  const int64_t tokens = expect_tensor(in[positions], "positions", DType::i32, {any})[0];
  const int64_t pairs = expect_tensor(in[frequencies], "frequencies", DType::f32, {any})[0];
  return {{DType::f32, {tokens, 2, pairs}}};
}

void Rotations::reference(Inputs in, Outputs out) const {
  const int64_t pairs = in[frequencies].shape()[0];
  for (int64_t token = 0; token < in[positions].shape()[0]; ++token) {
    const auto position = static_cast<float>(in[positions].data<int32_t>()[token]);
    float* row = out[0].data<float>() + token * 2 * pairs;
    for (int64_t i = 0; i < pairs; ++i) {
      const double angle = position * in[frequencies].data<float>()[i];
      row[i] = static_cast<float>(magnitude * std::cos(angle));
      row[pairs + i] = static_cast<float>(magnitude * std::sin(angle));
    }
  }
}

}  // namespace sprat::ops
