#include "sprat/ops/grouped_linear.h"

#include <algorithm>
#include <numeric>

#include "sprat/base/error.h"

namespace sprat::ops {
namespace {

double row_product(const float* x, const Operand& weight, int64_t row, const float* bias) {
  std::vector<float> values(weight.shape()[1]);
  weight.weight().read_row(row, values.data());
  double sum = bias != nullptr ? bias[row] : 0;
  for (size_t i = 0; i < values.size(); ++i) sum += double{x[i]} * values[i];
  return sum;
}

}  // namespace

std::vector<TensorType> GroupedLinear::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& input = expect_tensor(in[x], "x", DType::f32, {any, any});
  const int64_t groups = expect_tensor(in[starts], "starts", DType::i32, {any})[0] - 1;
  const int64_t rows = expect_weight(in[weight], "weight", {any, input[1]})[0];
  if (groups < 1 || rows % groups != 0) {
    fail(Fault::argument, "{}: {} rows are not a stack of {} matrices", id, rows, groups);
  }
  if (in[up].present() || in[up_bias].present()) expect_weight(in[up], "up", {rows, input[1]});
  for (const Input either : {bias, up_bias}) {
    if (in[either].present()) expect_tensor(in[either], "bias", DType::f32, {rows});
  }
  return {{DType::f32, {input[0], rows / groups}}};
}

std::span<const int32_t> GroupedLinear::checked_starts(Inputs in) {
  const std::span<const int32_t> all(in[starts].data<int32_t>(), in[starts].shape()[0]);
  if (all.front() != 0 || all.back() != in[x].shape()[0] || !std::ranges::is_sorted(all)) {
    fail(Fault::argument, "{}: starts should rise from 0 to {}", id, in[x].shape()[0]);
  }
  return all;
}

void GroupedLinear::reference(Inputs in, Outputs out) const {
  const std::span<const int32_t> bounds = checked_starts(in);
  const int64_t width = out[0].shape()[1];
  for (int64_t token = 0; token < out[0].shape()[0]; ++token) {
    const int64_t group = std::ranges::upper_bound(bounds, token) - bounds.begin() - 1;
    const float* input = in[x].data<float>() + token * in[x].shape()[1];
    for (int64_t i = 0; i < width; ++i) {
      const int64_t row = group * width + i;
      const double sum = row_product(input, in[weight], row, in[bias].data<float>());
      out[0].data<float>()[token * width + i] = static_cast<float>(
          in[up].present()
              ? gated(activation, sum, row_product(input, in[up], row, in[up_bias].data<float>()))
              : activate(activation, sum));
    }
  }
}

std::vector<TensorType> HeadwiseLinear::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& input = expect_tensor(in[x], "x", DType::f32, {any, any});
  const Shape& stack = expect_weight(in[weight], "weight", {any, any});
  if (input[1] == 0 || input[1] % stack[1] != 0 || stack[0] % (input[1] / stack[1]) != 0) {
    fail(Fault::argument, "{}: {} has no matrix for each head of {}", id, stack.text(),
         input.text());
  }
  return {{DType::f32, {input[0], stack[0]}}};
}

void HeadwiseLinear::reference(Inputs in, Outputs out) const {
  const int64_t rows = in[weight].shape()[0];
  const int64_t size = in[weight].shape()[1];
  const int64_t heads = in[x].shape()[1] / size;
  for (int64_t at = 0; at < out[0].shape().count(); ++at) {
    const float* head = in[x].data<float>() + at / (rows / heads) * size;
    out[0].data<float>()[at] =
        static_cast<float>(row_product(head, in[weight], at % rows, nullptr));
  }
}

}  // namespace sprat::ops
