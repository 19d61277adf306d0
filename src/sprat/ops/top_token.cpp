#include "sprat/ops/top_token.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"

namespace sprat::ops {

std::vector<TensorType> TopToken::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[logits], "logits", DType::f32, {any, any});
  if (shape[1] < 1 || shape[1] > INT32_MAX) {
    fail(Fault::argument, "{}: cannot choose among {} tokens", id, shape[1]);
  }
  return {{DType::i32, {shape[0]}}};
}

void TopToken::reference(Inputs in, Outputs out) const {
  const int64_t width = in[logits].shape()[1];
  for (int64_t i = 0; i < out[0].shape()[0]; ++i) {
    const std::span row(in[logits].data<float>() + i * width, width);
    const bool finite = std::ranges::all_of(row, [](float logit) { return std::isfinite(logit); });
    out[0].data<int32_t>()[i] =
        finite ? static_cast<int32_t>(std::ranges::max_element(row) - row.begin()) : not_finite;
  }
}

}  // namespace sprat::ops
