#include "sprat/ops/dropout.h"

#include "sprat/base/error.h"
#include "sprat/ops/random_bits.h"

namespace sprat::ops {

std::vector<TensorType> Dropout::infer(Inputs in) const {
  expect_count(in, input_count);
  if (!(rate >= 0 && rate < 1)) {
    fail(Fault::argument, "{}: the rate should be at least 0 and below 1, not {}", id, rate);
  }
  expect_tensor(in[seed], "seed", DType::i32, {any});
  return {{DType::f32, expect_tensor(in[x], "x", DType::f32, {any, any})}};
}

std::array<uint32_t, 2> Dropout::keys(Inputs in) {
  std::array<uint32_t, 2> both = {1, 2};
  for (const uint32_t word : std::span(in[seed].data<uint32_t>(), in[seed].shape()[0])) {
    both = {random_bits(both[0], both[1], word), random_bits(both[1], ~both[0], word)};
  }
  return both;
}

void Dropout::reference(Inputs in, Outputs out) const {
  const auto [first, second] = keys(in);
  for (int64_t i = 0; i < out[0].shape().count(); ++i) {
    const auto position = static_cast<uint32_t>(first_position + i);
    const bool dropped = random_bits(first, second, position) < threshold();
    set_element(out[0], i, dropped ? 0 : in[x].data<float>()[i] / (1 - double{rate}));
  }
}

}  // namespace sprat::ops
