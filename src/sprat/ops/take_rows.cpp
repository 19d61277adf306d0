#include "sprat/ops/take_rows.h"

#include <algorithm>

#include "sprat/base/error.h"

namespace sprat::ops {

std::vector<TensorType> TakeRows::infer(Inputs in) const {
  expect_count(in, input_count);
  if (!in[table].present() || in[table].shape().rank() == 0) {
    fail(Fault::argument, "{}: table should have rows, and is {}", id, in[table].text());
  }
  const int64_t count = expect_tensor(in[indices], "indices", DType::i32, {any})[0];
  return {{in[table].is_weight() ? DType::f32 : in[table].tensor().type(),
           in[table].shape().with_rows(count)}};
}

void TakeRows::reference(Inputs in, Outputs out) const {
  const int64_t width = in[table].shape().with_rows(1).count();
  const int64_t bytes = width * size_of(out[0].type());
  for (int64_t i = 0; i < in[indices].shape()[0]; ++i) {
    const int64_t row = checked_index(in[indices].data<int32_t>()[i], in[table].shape()[0], "row");
    if (in[table].is_weight()) {
      in[table].weight().read_row(row, out[0].data<float>() + i * width);
    } else {
      std::copy_n(in[table].data<char>() + row * bytes, bytes, out[0].data<char>() + i * bytes);
    }
  }
}

}  // namespace sprat::ops
