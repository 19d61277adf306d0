#include "sprat/ops/activate.h"

namespace sprat::ops {

std::vector<TensorType> Activate::infer(Inputs in) const {
  expect_count(in, input_count);
  return {{DType::f32, expect_tensor(in[x], "x", DType::f32, {any, any})}};
}

void Activate::reference(Inputs in, Outputs out) const {
  for (int64_t i = 0; i < out[0].shape().count(); ++i) {
    out[0].data<float>()[i] = static_cast<float>(activate(activation, in[x].data<float>()[i]));
  }
}

}  // namespace sprat::ops
