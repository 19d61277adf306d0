#include "sprat/ops/columns.h"

#include <algorithm>

#include "sprat/base/error.h"

namespace sprat::ops {

std::vector<TensorType> SliceColumns::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[x], "x", DType::f32, {any, any});
  if (first < 0 || count < 0 || count > shape[1] - first) {
    fail(Fault::argument, "{}: {} has no {} columns from {} on", id, shape.text(), count, first);
  }
  return {{DType::f32, {shape[0], count}}};
}

void SliceColumns::reference(Inputs in, Outputs out) const {
  const Shape& shape = in[x].shape();
  for (int64_t row = 0; row < shape[0]; ++row) {
    std::copy_n(in[x].data<float>() + row * shape[1] + first, count,
                out[0].data<float>() + row * count);
  }
}

std::vector<TensorType> JoinColumns::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[left], "left", DType::f32, {any, any});
  const int64_t added = expect_tensor(in[right], "right", DType::f32, {shape[0], any})[1];
  return {{DType::f32, {shape[0], shape[1] + added}}};
}

void JoinColumns::reference(Inputs in, Outputs out) const {
  float* target = out[0].data<float>();
  for (int64_t row = 0; row < out[0].shape()[0]; ++row) {
    for (const Operand& part : in) {
      target = std::copy_n(part.data<float>() + row * part.shape()[1], part.shape()[1], target);
    }
  }
}

std::vector<TensorType> GatherColumns::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[x], "x", DType::f32, {any, any});
  if (in[starts].present() && expect_tensor(in[starts], "starts", DType::i32, {any})[0] < 2) {
    fail(Fault::argument, "{}: starts should bound at least one group", id);
  }
  expect_tensor(in[order], "order", DType::i32, {group_count(in) * shape[1]});
  return {{DType::f32, shape}};
}

const int32_t* GatherColumns::order_of_row(Inputs in, int64_t row) {
  if (!in[starts].present()) return in[order].data<int32_t>();
  const std::span ends(in[starts].data<int32_t>() + 1, group_count(in) - 1);
  const int64_t group = std::ranges::upper_bound(ends, row) - ends.begin();
  return in[order].data<int32_t>() + group * in[x].shape()[1];
}

void GatherColumns::reference(Inputs in, Outputs out) const {
  const int64_t width = in[x].shape()[1];
  for (int64_t row = 0; row < in[x].shape()[0]; ++row) {
    const int32_t* columns = order_of_row(in, row);
    for (int64_t i = 0; i < width; ++i) {
      out[0].data<float>()[row * width + i] =
          in[x].data<float>()[row * width + checked_index(columns[i], width, "column")];
    }
  }
}

}  // namespace sprat::ops
