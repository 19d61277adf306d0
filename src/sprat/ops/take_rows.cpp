#include "sprat/ops/take_rows.h"

#include <algorithm>

namespace sprat::ops {

std::vector<TensorType> TakeRows::infer(Inputs in) const {
  expect_count(in, input_count);
  if (!in[table].is_weight()) expect_tensor(in[table], "table", DType::f32, {any, any});
  const int64_t count = expect_tensor(in[indices], "indices", DType::i32, {any})[0];
  return {{DType::f32, in[table].shape().with_rows(count)}};
}

void TakeRows::reference(Inputs in, Outputs out) const {
  const int64_t width = in[table].shape()[1];
  for (int64_t i = 0; i < in[indices].shape()[0]; ++i) {
    const int64_t row = checked_index(in[indices].data<int32_t>()[i], in[table].shape()[0], "row");
    float* target = out[0].data<float>() + i * width;
    if (in[table].is_weight()) {
      in[table].weight().read_row(row, target);
    } else {
      std::copy_n(in[table].data<float>() + row * width, width, target);
    }
  }
}

}  // namespace sprat::ops
