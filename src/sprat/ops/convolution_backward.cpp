#include "sprat/ops/convolution_backward.h"

#include <algorithm>

namespace sprat::ops {

Operator::Settings ConvGradient::settings() const {
  Settings all = conv.words();
  all[5] = rows;
  all[6] = columns;
  return all;
}

Shape ConvGradient::result_shape(Inputs in) const {
  const Shape& arriving = in[upstream].shape();
  const int64_t channels = in[factor].shape()[1];
  if (is_of_x()) return {arriving[0], channels * std::max(conv.groups, 0), rows, columns};
  return {arriving[1], channels / std::max(conv.groups, 1), rows, columns};
}

ConvShape ConvGradient::shape(Inputs in) const {
  return is_of_x() ? conv.shape(name(), result_shape(in), in[factor].shape())
                   : conv.shape(name(), in[factor].shape(), result_shape(in));
}

std::vector<TensorType> ConvGradient::infer(Inputs in) const {
  expect_count(in, input_count);
  const DType type = expect_wide_floats(in[upstream], "upstream", {any, any, any, any});
  expect_tensor(in[factor], is_of_x() ? "the weight" : "x", type, {any, any, any, any});
  const ConvShape sizes = shape(in);
  expect_tensor(in[upstream], "upstream", type,
                {sizes.items, sizes.filters, sizes.down.outputs(), sizes.across.outputs()});
  return {{type, result_shape(in)}};
}

void ConvGradient::reference(Inputs in, Outputs out) const {
  const std::vector<double> arriving = elements_of(in[upstream].tensor());
  const std::vector<double> factors = elements_of(in[factor].tensor());
  std::vector<double> sums(out[0].shape().count());
  for_each_product(shape(in), [&](int64_t result, int64_t x, int64_t weight) {
    sums[is_of_x() ? x : weight] += arriving[result] * factors[is_of_x() ? weight : x];
  });
  set_elements(out[0], sums);
}

}  // namespace sprat::ops
