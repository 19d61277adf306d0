#include "sprat/ops/scatter.h"

#include <algorithm>

#include "sprat/ops/columns.h"

namespace sprat::ops {

std::vector<TensorType> ScatterRows::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[x], "x", DType::f32, {any, any});
  expect_tensor(in[indices], "indices", DType::i32, {shape[0]});
  return {{DType::f32, {rows, shape[1]}}};
}

void ScatterRows::reference(Inputs in, Outputs out) const {
  const int64_t width = in[x].shape()[1];
  std::vector<double> sums(rows * width);
  for (int64_t at = 0; at < in[x].shape().count(); ++at) {
    const int32_t row = in[indices].data<int32_t>()[at / width];
    if (row < 0) continue;
    sums[checked_index(row, rows, "row") * width + at % width] += in[x].data<float>()[at];
  }
  std::ranges::copy(sums, out[0].data<float>());
}

std::vector<TensorType> ScatterColumns::infer(Inputs in) const { return GatherColumns().infer(in); }

void ScatterColumns::reference(Inputs in, Outputs out) const {
  const int64_t width = in[x].shape()[1];
  for (int64_t row = 0; row < in[x].shape()[0]; ++row) {
    const int32_t* columns = GatherColumns::order_of_row(in, row);
    std::vector<double> sums(width);
    for (int64_t i = 0; i < width; ++i) {
      sums[checked_index(columns[i], width, "column")] += in[x].data<float>()[row * width + i];
    }
    std::ranges::copy(sums, out[0].data<float>() + row * width);
  }
}

}  // namespace sprat::ops
