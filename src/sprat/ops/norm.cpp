#include "sprat/ops/norm.h"

#include <cmath>

namespace sprat::ops {

std::vector<TensorType> Norm::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_floats(in[x], "x", {any, any});
  const DType type = in[x].tensor().type();
  if (in[weight].present()) expect_tensor(in[weight], "weight", DType::f32, {shape[1]});
  if (in[bias].present()) expect_tensor(in[bias], "bias", DType::f32, {shape[1]});
  if (!in[addend].present()) return {{type, shape}};
  expect_tensor(in[addend], "addend", type, {shape[0], shape[1]});
  return {{type, shape}, {type, shape}};
}

void Norm::reference(Inputs in, Outputs out) const {
  const Shape& shape = in[x].shape();
  for (int64_t i = 0; in[addend].present() && i < shape.count(); ++i) {
    set_element(out[1], i, element(in[x].tensor(), i) + element(in[addend].tensor(), i));
  }
  const std::vector<double> values = elements_of(in[addend].present() ? out[1] : in[x].tensor());

  const int64_t width = shape[1];
  for (int64_t token = 0; token < shape[0]; ++token) {
    const double* row = values.data() + token * width;
    double mean = 0;
    double variance = 0;
    for (int64_t i = 0; centred && i < width; ++i) mean += row[i] / width;
    for (int64_t i = 0; i < width; ++i) variance += (row[i] - mean) * (row[i] - mean) / width;
    for (int64_t i = 0; i < width; ++i) {
      const double normal = (row[i] - mean) / std::sqrt(variance + epsilon);
      const double gain = in[weight].present() ? in[weight].data<float>()[i] : 1;
      const double shift = in[bias].present() ? in[bias].data<float>()[i] : 0;
      set_element(out[0], token * width + i, normal * gain + shift);
    }
  }
}

}  // namespace sprat::ops
