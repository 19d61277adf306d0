#include "sprat/ops/elementwise.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"

namespace sprat::ops {

std::vector<TensorType> ScaledSum::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_floats(in[a], "a", {any, any});
  const DType type = in[a].tensor().type();
  if (in[b].present()) expect_tensor(in[b], "b", type, {shape[0], shape[1]});
  return {{type, shape}};
}

void ScaledSum::reference(Inputs in, Outputs out) const {
  for (int64_t i = 0; i < out[0].shape().count(); ++i) {
    const double addend = in[b].present() ? element(in[b].tensor(), i) : 0;
    set_element(out[0], i, scale * (element(in[a].tensor(), i) + addend));
  }
}

std::vector<TensorType> Gate::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[values], "values", DType::f32, {any, any});
  if (expect_tensor(in[gates], "gates", DType::f32, {shape[0], any})[1] != 1) {
    expect_tensor(in[gates], "gates", DType::f32, {shape[0], shape[1]});
  }
  return {{DType::f32, shape}};
}

void Gate::reference(Inputs in, Outputs out) const {
  const int64_t share = in[gates].shape()[1] == 1 ? out[0].shape()[1] : 1;
  for (int64_t i = 0; i < out[0].shape().count(); ++i) {
    out[0].data<float>()[i] = static_cast<float>(
        gated(activation, in[gates].data<float>()[i / share], in[values].data<float>()[i]));
  }
}

std::vector<TensorType> SoftCap::infer(Inputs in) const {
  expect_count(in, input_count);
  return {{DType::f32, expect_tensor(in[x], "x", DType::f32, {any, any})}};
}

void SoftCap::reference(Inputs in, Outputs out) const {
  for (int64_t i = 0; i < out[0].shape().count(); ++i) {
    out[0].data<float>()[i] =
        static_cast<float>(cap * std::tanh(double{in[x].data<float>()[i]} / cap));
  }
}

std::vector<TensorType> Clamp::infer(Inputs in) const {
  expect_count(in, input_count);
  if (!(limit >= 0)) fail(Fault::argument, "{}: the limit should be at least 0, not {}", id, limit);
  return {{DType::f32, expect_tensor(in[x], "x", DType::f32, {any, any})}};
}

void Clamp::reference(Inputs in, Outputs out) const {
  const auto* values = in[x].data<float>();
  std::transform(values, values + out[0].shape().count(), out[0].data<float>(),
                 [most = limit](float value) { return std::clamp(value, -most, most); });
}

}  // namespace sprat::ops
