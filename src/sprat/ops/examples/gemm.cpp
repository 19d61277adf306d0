#include "sprat/ops/gemm.h"

#include <cmath>

#include "sprat/ops/examples/catalogue.h"
#include "sprat/ops/examples/views.h"

namespace sprat {
namespace {

// For matrix units: every way round, over the edges of tiles, with rows that are whole runs of 16
// bytes and rows that are not.
void add_narrow_products(Random& random, Examples& all) {
  constexpr int64_t sizes[][3] = {{136, 328, 264}, {8, 136, 72}, {65, 67, 131}, {3, 0, 4}};
  for (const auto& [rows, depth, columns] : sizes) {
    for (int way = 0; way < 4; ++way) {
      const DType type = (way + rows / 8) % 3 == 0 ? DType::f16 : DType::bf16;
      const auto matrix = [&](int64_t height, int64_t width, bool transposed) {
        return transposed ? random.tensor(type, {width, height}).transposed(0, 1)
                          : random.tensor(type, {height, width});
      };
      all.push_back({shared(ops::Gemm(way == 1 ? type : DType::f32)),
                     {matrix(rows, depth, way / 2 == 1), matrix(depth, columns, way % 2 == 1),
                      Tensor(), Tensor()}});
    }
  }
  const Tensor shifted = random.tensor(DType::f16, {2, 1, 9, 24}).narrowed(3, 3, 16);
  const Tensor batch = random.tensor(DType::f16, {3, 16, 24});
  all.push_back({shared(ops::Gemm(DType::f16, 0.5F)), {shifted, batch, Tensor(), Tensor()}});
  all.push_back({shared(ops::Gemm(DType::f32, -0.7F, 1.5F)),
                 {shifted.rows(1, 1), batch, random.tensor({3, 9, 24}), random.tensor({24})}});
}

Examples gemm_examples(Random& random) {
  Examples all;
  const auto plain = shared(ops::Gemm(DType::f32));
  // The last two cross the edges of blocks.
  constexpr int64_t sizes[][3] = {{0, 3, 4},  {3, 0, 4},     {3, 4, 0},    {1, 1, 1},
                                  {7, 9, 17}, {13, 300, 65}, {530, 3, 20}, {2, 5, 590}};
  for (const auto& [rows, depth, columns] : sizes) {
    all.push_back(
        {plain,
         {random.tensor({rows, depth}), random.tensor({depth, columns}), Tensor(), Tensor()},
         {0}});
  }
  for (int i = 0; i < 16; ++i) {
    const int64_t rows = random.between(1, 40);
    const int64_t depth = random.between(1, 50);
    const int64_t columns = random.between(1, 90);
    const auto view = [&](const Shape& shape) {
      return any_view(random, any_float_type(random), shape);
    };
    const Tensor a = i % 4 == 0 ? view({rows, depth}) : view({2, i % 2 == 0 ? 1 : 3, rows, depth});
    const Tensor b = i % 4 == 1 ? view({depth, columns}) : view({3, depth, columns});
    const Tensor c = i % 2 == 0 ? view({3, rows, columns}) : Tensor();
    const Tensor bias = i % 3 == 0 ? view({columns}) : i % 3 == 1 ? view({rows, 1}) : Tensor();
    all.push_back({shared(ops::Gemm(any_float_type(random), -0.7F, 1.5F)), {a, b, c, bias}});
  }
  const Tensor x = random.tensor({4, 4});
  const float unread[] = {NAN};
  all.push_back({shared(ops::Gemm(DType::f32, 1, 0)), {x, x, Tensor::of(unread), Tensor()}});
  add_narrow_products(random, all);
  // Each way to broadcast, in f32, which finite differences need.
  const Tensor flat = random.tensor({6, 5}).transposed(0, 1);
  const Tensor deep = random.tensor({2, 3, 4, 5});
  const auto scaled = shared(ops::Gemm(DType::f32, 0.5F, -2));
  all.push_back({scaled, {deep, flat, random.tensor({3, 1, 6}), random.tensor({4, 1})}});
  all.push_back({scaled, {flat.transposed(0, 1), deep.transposed(2, 3), Tensor(), Tensor()}});
  all.push_back(
      {scaled, {deep.narrowed(1, 1, 1), flat.expanded({3, 5, 6}), Tensor(), random.tensor({1})}});
  // One row against rows as they lie, and many rows that share one packed b.
  for (const int64_t rows : {1, 150}) {
    all.push_back(
        {plain, {random.tensor({rows, 270}), random.tensor({270, 70}), Tensor(), Tensor()}, {0}});
  }
  return all;
}

Examples gemm_benchmarks(Random& random) {
  Examples all;
  const auto add = [&](DType type, int64_t size, bool transposed) {
    const Tensor a = random.tensor(type, {size, size});
    all.push_back(
        {.op = shared(ops::Gemm(type)),
         .inputs = {a, random.tensor(type, {size, size}).transposed(0, transposed ? 1 : 0),
                    Tensor(), Tensor()},
         .label =
             formatted("{} {} cubed{}", name_of(type), size, transposed ? ", b transposed" : ""),
         .flops = 2 * std::pow(size, 3)});
  };
  for (const int64_t size : {128, 511, 512, 513, 1024}) add(DType::f32, size, false);
  add(DType::f32, 1024, true);
  add(DType::f16, 1024, false);
  add(DType::bf16, 1024, false);
  return all;
}

}  // namespace

Catalogue gemm_catalogue() { return {{ops::Gemm::id, gemm_examples, gemm_benchmarks}}; }

}  // namespace sprat
