// Operators that treat each row, or each element, alone.
#include <cmath>

#include "sprat/ops/columns.h"
#include "sprat/ops/elementwise.h"
#include "sprat/ops/examples/catalogue.h"
#include "sprat/ops/norm.h"
#include "sprat/ops/rotations.h"
#include "sprat/ops/take_rows.h"
#include "sprat/ops/top_token.h"

namespace sprat {
namespace {

Examples norm_examples(Random& random) {
  Examples all;
  for (const auto& [tokens, width] : {std::pair(0, 8), {2, 3}, {3, 29}, {40, 576}}) {
    all.push_back(
        {shared(ops::Norm(false, 1e-2F)),
         {random.tensor({tokens, width}, 0.1F), Tensor(), random.tensor({width}), Tensor()},
         {0}});
    all.push_back({shared(ops::Norm(false, 1e-6F)),
                   {random.tensor({tokens, width}), Tensor(), Tensor(), Tensor()},
                   {0}});
    all.push_back({shared(ops::Norm(true, 1e-5F)),
                   {random.tensor({tokens, width}), random.tensor({tokens, width}),
                    random.tensor({width}), random.tensor({width})},
                   {0, 1}});
    for (const DType type : {DType::f16, DType::bf16}) {
      all.push_back({shared(ops::Norm(false, 1e-6F)),
                     {random.tensor(type, {tokens, width}), random.tensor(type, {tokens, width}),
                      random.tensor({width}), Tensor()},
                     {0, 1}});
    }
  }
  return all;
}

Examples take_rows_examples(Random& random) {
  const Tensor indices = Tensor::of(random.indices(5, 19));
  return {{shared(ops::TakeRows()), {random.tensor({19, 7}), indices}, {1}},
          {shared(ops::TakeRows()), {Tensor::of(random.indices(19, 1000)), indices}, {1}},
          {shared(ops::TakeRows()), {random.weight(formats::q4_0, 19, 64), indices}, {1}}};
}

Examples gather_columns_examples(Random& random) {
  Examples all;
  for (const auto& [tokens, width] : {std::pair(0, 4), {3, 1}, {5, 37}, {7, 9001}}) {
    all.push_back(
        {shared(ops::GatherColumns()),
         {random.tensor({tokens, width}), Tensor::of(random.indices(width, width)), Tensor()},
         {0}});
  }
  for (const std::vector<int32_t>& starts : {std::vector{0, 9}, {0, 0, 2, 2, 3, 9, 9}}) {
    const Tensor orders = Tensor::of(random.indices(37 * (std::ssize(starts) - 1), 37));
    all.push_back(
        {shared(ops::GatherColumns()), {random.tensor({9, 37}), orders, Tensor::of(starts)}});
  }
  return all;
}

Examples rotations_examples(Random& random) {
  return {{shared(ops::Rotations(1.2F)),
           {Tensor::of(random.indices(5, 100000)), random.tensor({6})},
           {0}}};
}

Examples top_token_examples(Random& random) {
  const Tensor odd = random.tensor({4, 5003});
  set_element(odd, {0, 77}, 9);
  set_element(odd, {0, 4900}, 9);
  set_element(odd, {1, 5002}, NAN);
  set_element(odd, {2, 3}, -INFINITY);
  Examples all;
  for (const Tensor& logits : {odd, random.tensor({0, 3}), random.tensor({3, 1})}) {
    all.push_back({shared(ops::TopToken()), {logits}, {0}});
  }
  return all;
}

Examples elementwise_examples(Random& random) {
  Examples all;
  for (const Shape& shape : {Shape{0, 4}, Shape{3, 1}, Shape{5, 37}, Shape{3, 9001}}) {
    const Tensor x = random.tensor(shape, 6);
    const Tensor y = random.tensor(shape, 6);
    all.push_back({shared(ops::ScaledSum(0.3F)), {x, y}, {0, 1}});
    all.push_back({shared(ops::ScaledSum(-2)), {x, Tensor()}, {0}});
    for (const DType type : {DType::f16, DType::bf16}) {
      all.push_back({shared(ops::ScaledSum()),
                     {random.tensor(type, shape), random.tensor(type, shape)},
                     {0, 1}});
    }
    for (const Activation activation : all_activations) {
      all.push_back({shared(ops::Gate(activation)), {x, y}, {0, 1}});
    }
    all.push_back({shared(ops::Gate(Activation::silu)), {random.tensor({shape[0], 1}), y}, {0, 1}});
    for (const float cap : {0.1F, 5.0F, 500.0F})
      all.push_back({shared(ops::SoftCap(cap)), {x}, {0}});
    all.push_back({shared(ops::Clamp(2.5F)), {x}, {0}});
    all.push_back({shared(ops::SliceColumns(shape[1] / 3, shape[1] / 2)), {x}, {0}});
    all.push_back({shared(ops::JoinColumns()), {x, random.tensor({shape[0], 3})}, {0, 1}});
  }
  return all;
}

Examples row_benchmarks(Random& random) {
  Examples all;
  constexpr int64_t width = 2048;
  const Weight table = random.large_weight(formats::q8_0, 1024, width);
  for (const int64_t tokens : {1, 512}) {
    const Tensor x = random.tensor({tokens, width});
    const Tensor y = random.tensor({tokens, width});
    const Tensor scales = random.tensor({width});
    const Tensor indices = Tensor::of(random.indices(tokens, 1024));
    const auto add = [&](Example example, std::string_view kind = "") {
      example.label = formatted("[{}, {}]{}", tokens, width, kind);
      all.push_back(std::move(example));
    };
    add({shared(ops::Norm(false, 1e-6F)), {x, Tensor(), scales, Tensor()}}, " RMS");
    add({shared(ops::Norm(false, 1e-6F)), {x, y, scales, Tensor()}}, " add and RMS");
    add({shared(ops::Norm(true, 1e-5F)), {x, y, scales, scales}}, " add and layer");
    add({shared(ops::ScaledSum()), {x, y}});
    add({shared(ops::Gate(Activation::silu)), {x, y}});
    add({shared(ops::SoftCap(30)), {x}});
    add({shared(ops::Clamp(0.5F)), {x}});
    add({shared(ops::SliceColumns(0, width / 2)), {x}});
    add({shared(ops::JoinColumns()), {x, y}});
    add({shared(ops::GatherColumns()), {x, Tensor::of(random.indices(width, width)), Tensor()}});
    add({shared(ops::TakeRows()), {table, indices}}, " from q8_0");
    add({shared(ops::TopToken()), {x}});
    all.push_back({.op = shared(ops::Rotations()),
                   .inputs = {indices, random.tensor({64})},
                   .label = formatted("{} x 64 pairs", tokens)});
  }
  return all;
}

}  // namespace

Catalogue row_catalogue() {
  return {{ops::Norm::id, norm_examples, row_benchmarks},
          {ops::TakeRows::id, take_rows_examples, row_benchmarks},
          {ops::GatherColumns::id, gather_columns_examples, row_benchmarks},
          {ops::TopToken::id, top_token_examples, row_benchmarks},
          {ops::Rotations::id, rotations_examples, row_benchmarks},
          {ops::ScaledSum::id, elementwise_examples, row_benchmarks},
          {ops::Gate::id, elementwise_examples, row_benchmarks},
          {ops::SoftCap::id, elementwise_examples, row_benchmarks},
          {ops::Clamp::id, elementwise_examples, row_benchmarks},
          {ops::SliceColumns::id, elementwise_examples, row_benchmarks},
          {ops::JoinColumns::id, elementwise_examples, row_benchmarks}};
}

}  // namespace sprat
