#include "sprat/ops/gemm.h"

#include <algorithm>

#include "sprat/base/error.h"

namespace sprat::ops {

std::vector<TensorType> Gemm::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& left = expect_floats(in[a], "a");
  const Shape& right = expect_floats(in[b], "b");
  // Counting from the last dimension, and with ones before the first.
  const auto size = [](const Shape& shape, size_t back) {
    return back < shape.rank() ? shape[shape.rank() - 1 - back] : 1;
  };
  bool fits = left.rank() >= 2 && right.rank() >= 2 && size(left, 0) == size(right, 1);
  std::vector<int64_t> sizes = {size(left, 1), size(right, 0)};
  for (size_t back = 2; back < std::max(left.rank(), right.rank()); ++back) {
    sizes.insert(sizes.begin(), size(size(left, back) == 1 ? right : left, back));
    fits = fits && (size(right, back) == 1 || size(right, back) == sizes.front());
  }
  if (!fits) {
    fail(Fault::argument,
         "{}: expected [..., rows, depth] and [..., depth, columns] that broadcast, not {} and {}",
         id, left.text(), right.text());
  }
  const Shape result(sizes);
  expect_broadcast(in[c], "c", result);
  expect_broadcast(in[bias], "bias", result);
  expect_float_output(type);
  return {{type, result}};
}

std::array<Tensor, Gemm::input_count> Gemm::expanded(Inputs in, const Shape& result) const {
  const size_t last = result.rank() - 1;
  const int64_t depth = in[a].shape().sizes().back();
  return {in[a].tensor().expanded(result.with_size(last, depth)),
          in[b].tensor().expanded(result.with_size(last - 1, depth)),
          in[c].present() && beta != 0 ? in[c].tensor().expanded(result) : Tensor(),
          in[bias].present() ? in[bias].tensor().expanded(result) : Tensor()};
}

void Gemm::reference(Inputs in, Outputs out) const {
  const Shape& result = out[0].shape();
  const auto inputs = expanded(in, result);
  const int64_t rows = result[result.rank() - 2];
  const int64_t columns = result.sizes().back();
  const int64_t depth = in[a].shape().sizes().back();
  const std::vector<double> left = elements_of(inputs[a]);
  const std::vector<double> right = elements_of(inputs[b]);
  for (int64_t i = 0; i < result.count(); ++i) {
    const int64_t row = i / columns;
    double sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      sum += left[row * depth + k] * right[(row / rows * depth + k) * columns + i % columns];
    }
    sum *= alpha;
    if (inputs[c].defined()) sum += beta * element(inputs[c], i);
    if (inputs[bias].defined()) sum += element(inputs[bias], i);
    set_element(out[0], i, sum);
  }
}

}  // namespace sprat::ops
