#include "sprat/ops/general.h"

#include <cmath>

#include "sprat/ops/examples/catalogue.h"

namespace sprat {
namespace {

// With no element near 0, where some functions have a pole.
Tensor above_one_half(Random& random, const Shape& shape) {
  std::vector<float> values = random.floats(shape.count());
  for (float& value : values) value = 0.5F + std::abs(value);
  return Tensor::of(values).reshaped(shape);
}

Examples unary_examples(Random& random) {
  using enum ops::Unary::Function;
  Examples all;
  for (const Shape& shape : {Shape{0, 4}, Shape{9, 5, 7}, Shape{3, 5501}}) {
    for (const auto function : {abs, cos, exp, relu, sin}) {
      all.push_back({shared(ops::Unary(function)), {random.tensor(shape, 2)}, {0}});
    }
    for (const ops::Unary& op : {ops::Unary(log), ops::Unary(sqrt), ops::Unary(power, -1.5F)}) {
      all.push_back({shared(op), {above_one_half(random, shape)}, {0}});
    }
    all.push_back({shared(ops::Unary(power, 2)), {random.tensor(shape)}, {0}});
  }
  return all;
}

Examples binary_examples(Random& random) {
  using enum ops::Binary::Function;
  const Tensor matrix = above_one_half(random, {37, 9});
  const std::pair<Tensor, Tensor> pairs[] = {
      {random.tensor({0, 4}), above_one_half(random, {4})},
      {random.tensor({37, 9}), above_one_half(random, {})},
      {matrix, matrix.rows(2, 1)},  // with ties
      {random.tensor({3, 5501}), above_one_half(random, {3, 5501})},
      {random.tensor({2, 1, 5, 1, 3}), above_one_half(random, {4, 1, 2, 1})},
      {random.tensor({1}), matrix},
      {random.tensor({9, 40}).transposed(0, 1).rows(1, 37), matrix.narrowed(1, 3, 1)},
  };
  Examples all;
  for (const auto function : {add, subtract, multiply, divide, maximum, minimum, less, less_equal,
                              equal, not_equal, keep}) {
    for (const auto& [a, b] : pairs) all.push_back({shared(ops::Binary(function)), {a, b}});
  }
  const float mask[] = {0, 1, 0, 0, -2, 1, 1, 0, 1};
  all.push_back({shared(ops::Binary(keep)), {matrix, Tensor::of(mask)}});
  return all;
}

Examples reduce_examples(Random& random) {
  using enum ops::Reduce::Function;
  Examples all;
  for (const auto function : {sum, max, argmax}) {
    for (const Shape& shape :
         {Shape{0, 4, 2}, Shape{40, 1, 1}, Shape{90, 7, 1}, Shape{3, 5, 70}, Shape{2, 9, 1100}}) {
      all.push_back({shared(ops::Reduce(function)), {random.tensor(shape)}, {0}});
    }
    all.push_back({shared(ops::Reduce(function)), {above_one_half(random, {1, 5501, 1})}});
  }
  const float ties[] = {1, 3, 3, 2, 0, 0, 0, 0};
  all.push_back({shared(ops::Reduce(argmax)), {Tensor::of(ties).reshaped({2, 4, 1})}});
  all.push_back({shared(ops::Reduce(sum)), {random.tensor({2, 0, 3})}});
  return all;
}

Examples convert_examples(Random& random) {
  const float extremes[] = {NAN, INFINITY, -INFINITY, 3e9F, -3e9F, 127.9F, -128.9F, -0.9F};
  const Tensor integers = Tensor::of(random.indices(5501, 300));
  const Tensor bytes(DType::i8, {9, 37});
  for (int64_t i = 0; i < bytes.shape().count(); ++i) set_element(bytes, i, random.between(-9, 9));
  Examples all;
  for (const DType type : {DType::f32, DType::i32, DType::i8}) {
    for (const Tensor& x : {random.tensor({0, 4}), random.tensor({9, 37}, 100),
                            Tensor::of(extremes), integers, bytes}) {
      if (x.type() != type) all.push_back({shared(ops::Convert(type)), {x}});
    }
  }
  return all;
}

Examples general_benchmarks(Random& random) {
  const Tensor x = random.tensor({512, 2048});
  Examples all = {
      {shared(ops::Unary(ops::Unary::Function::exp)), {x}},
      {shared(ops::Binary(ops::Binary::Function::multiply)), {x, random.tensor({2048})}},
      {shared(ops::Reduce(ops::Reduce::Function::sum)), {x.reshaped({512, 2048, 1})}},
      {shared(ops::Convert(DType::i32)), {x}}};
  for (Example& example : all) example.label = x.shape().text();
  return all;
}

}  // namespace

Catalogue general_catalogue() {
  return {{ops::Unary::id, unary_examples, general_benchmarks},
          {ops::Binary::id, binary_examples, general_benchmarks},
          {ops::Reduce::id, reduce_examples, general_benchmarks},
          {ops::Convert::id, convert_examples, general_benchmarks}};
}

}  // namespace sprat
