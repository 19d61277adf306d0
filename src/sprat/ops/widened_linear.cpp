#include "sprat/ops/widened_linear.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/ops/grouped_linear.h"

namespace sprat::ops {
namespace {

// Calls `visit(token, row, values)` for each row of the weight and each token that meets it.
void for_each_meeting(Inputs in,
                      FunctionRef<void(int64_t, int64_t, const std::vector<float>&)> visit) {
  const std::vector<int32_t> bounds = WidenedProduct::bounds(in);
  const Weight& weight = in[WidenedProduct::weight].weight();
  std::vector<float> values(weight.columns());
  for (int64_t row = 0; row < weight.rows(); ++row) {
    weight.read_row(row, values.data());
    const int64_t group = row / (weight.rows() / (std::ssize(bounds) - 1));
    for (int64_t token = bounds[group]; token < bounds[group + 1]; ++token) {
      visit(token, row, values);
    }
  }
}

}  // namespace

std::vector<int32_t> WidenedProduct::bounds(Inputs in) {
  if (!in[starts].present()) return {0, static_cast<int32_t>(in[x].shape()[0])};
  const std::span<const int32_t> all = GroupedLinear::checked_starts(in);
  return {all.begin(), all.end()};
}

Shape WidenedProduct::matrix_shape(Inputs in) const {
  const Shape& stack = expect_weight(in[weight], "weight", {any, any});
  if (!in[starts].present()) return stack;
  const int64_t groups = expect_tensor(in[starts], "starts", DType::i32, {any})[0] - 1;
  if (groups < 1 || stack[0] % groups != 0) {
    fail(Fault::argument, "{}: {} is not a stack of {} matrices", name(), stack.text(), groups);
  }
  return stack.with_rows(stack[0] / groups);
}

std::vector<TensorType> WidenedLinear::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape matrix = matrix_shape(in);
  const int64_t tokens = expect_tensor(in[x], "x", DType::f32, {any, matrix[1]})[0];
  if (in[bias].present()) expect_tensor(in[bias], "bias", DType::f32, {in[weight].shape()[0]});
  return {{DType::f32, {tokens, matrix[0]}}};
}

void WidenedLinear::reference(Inputs in, Outputs out) const {
  const int64_t width = out[0].shape()[1];
  for_each_meeting(in, [&](int64_t token, int64_t row, const std::vector<float>& values) {
    const float* input = in[x].data<float>() + token * std::ssize(values);
    double sum = in[bias].present() ? in[bias].data<float>()[row] : 0;
    for (const double value : values) sum += value * *input++;
    out[0].data<float>()[token * width + row % width] = static_cast<float>(sum);
  });
}

std::vector<TensorType> LinearBackward::infer(Inputs in) const {
  expect_count(in, shared_inputs);
  const Shape matrix = matrix_shape(in);
  const int64_t tokens = expect_tensor(in[x], "the gradient", DType::f32, {any, matrix[0]})[0];
  return {{DType::f32, {tokens, matrix[1]}}};
}

void LinearBackward::reference(Inputs in, Outputs out) const {
  const int64_t width = in[x].shape()[1];
  std::vector<double> sums(out[0].shape().count());
  for_each_meeting(in, [&](int64_t token, int64_t row, const std::vector<float>& values) {
    const double factor = in[x].data<float>()[token * width + row % width];
    for (int64_t at = token * std::ssize(values); const float value : values) {
      sums[at++] += factor * value;
    }
  });
  std::ranges::copy(sums, out[0].data<float>());
}

}  // namespace sprat::ops
