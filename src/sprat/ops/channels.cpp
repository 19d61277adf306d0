#include "sprat/ops/channels.h"

#include <algorithm>

#include "sprat/ops/images.h"

namespace sprat::ops {

std::vector<TensorType> ScaleChannels::infer(Inputs in) const {
  expect_count(in, input_count);
  const DType type = expect_wide_floats(in[x], "x", {any, any, any, any});
  const Shape& shape = in[x].shape();
  for (const Input input : {scale, shift}) {
    if (!in[input].present()) continue;
    const bool is_shared = in[input].shape().count() == shape[1];
    expect_tensor(in[input], input == scale ? "the scale" : "the shift", type,
                  {is_shared ? 1 : shape[0], shape[1]});
  }
  if (in[addend].present()) {
    expect_tensor(in[addend], "the addend", type, {shape[0], shape[1], shape[2], shape[3]});
  }
  return {{type, stored_shape(shape, channels_last)}};
}

void ScaleChannels::reference(Inputs in, Outputs out) const {
  const Tensor result = stored_images(out[0], channels_last);
  const Shape& shape = result.shape();
  for (int64_t i = 0; i < shape.count(); ++i) {
    const auto of_channel = [&](Input input, double otherwise) {
      if (!in[input].present()) return otherwise;
      return element(in[input].tensor(), i / shape[3] / shape[2] % in[input].shape().count());
    };
    const double sum = element(in[x].tensor(), i) * of_channel(scale, 1) + of_channel(shift, 0) +
                       (in[addend].present() ? element(in[addend].tensor(), i) : 0);
    set_element(result, i, rectified(rectifier, sum));
  }
}

std::vector<TensorType> JoinChannels::infer(Inputs in) const {
  expect_count(in, std::max<size_t>(in.size(), 1));
  const DType type = expect_wide_floats(in[0], "each input", {any, any, any, any});
  const Shape& first = in[0].shape();
  int64_t channels = 0;
  for (const Operand& input : in) {
    channels += expect_tensor(input, "each input", type, {first[0], any, first[2], first[3]})[1];
  }
  return {{type, stored_shape(first.with_size(1, channels), channels_last)}};
}

std::vector<Tensor> JoinChannels::parts(Inputs in, Outputs out) const {
  const Tensor result = stored_images(out[0], channels_last);
  std::vector<Tensor> all;
  for (int64_t first = 0; const Operand& input : in) {
    all.push_back(result.narrowed(1, first, input.shape()[1]));
    first += input.shape()[1];
  }
  return all;
}

void JoinChannels::reference(Inputs in, Outputs out) const {
  for (size_t input = 0; const Tensor& part : parts(in, out)) {
    set_elements(part, elements_of(in[input++].tensor()));
  }
}

}  // namespace sprat::ops
