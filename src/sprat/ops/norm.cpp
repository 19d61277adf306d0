#include "sprat/ops/norm.h"

#include <cmath>

namespace sprat::ops {

std::vector<TensorType> Norm::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[x], "x", DType::f32, {any, any});
  if (in[weight].present()) expect_tensor(in[weight], "weight", DType::f32, {shape[1]});
  if (in[bias].present()) expect_tensor(in[bias], "bias", DType::f32, {shape[1]});
  if (!in[addend].present()) return {{DType::f32, shape}};
  expect_tensor(in[addend], "addend", DType::f32, {shape[0], shape[1]});
  return {{DType::f32, shape}, {DType::f32, shape}};
}

void Norm::reference(Inputs in, Outputs out) const {
  const Shape& shape = in[x].shape();
  const float* values = in[x].data<float>();
  if (in[addend].present()) {
    for (int64_t i = 0; i < shape.count(); ++i) {
      out[1].data<float>()[i] = values[i] + in[addend].data<float>()[i];
    }
    values = out[1].data<float>();
  }

  const int64_t width = shape[1];
  for (int64_t token = 0; token < shape[0]; ++token) {
    const float* row = values + token * width;
    double mean = 0;
    double variance = 0;
    for (int64_t i = 0; centred && i < width; ++i) mean += double{row[i]} / width;
    for (int64_t i = 0; i < width; ++i) variance += (row[i] - mean) * (row[i] - mean) / width;
    for (int64_t i = 0; i < width; ++i) {
      const double normal = (row[i] - mean) / std::sqrt(variance + epsilon);
      const double gain = in[weight].present() ? in[weight].data<float>()[i] : 1;
      const double shift = in[bias].present() ? in[bias].data<float>()[i] : 0;
      out[0].data<float>()[token * width + i] = normal * gain + shift;
    }
  }
}

}  // namespace sprat::ops
