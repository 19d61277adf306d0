#include "sprat/ops/examples/catalogue.h"
#include "sprat/ops/examples/views.h"
#include "sprat/ops/reorder.h"

namespace sprat {
namespace {

void add_foldings(Random& random, const ops::Folding& folding, DType whole, DType tiled,
                  Examples& all) {
  const Tensor x = random.tensor(whole, {folding.items, folding.height, folding.width});
  const Tensor tiles = random.tensor(tiled, folding.folded_shape());
  std::vector<int32_t> lengths = random.indices(folding.items, static_cast<int>(folding.height));
  for (int32_t& length : lengths) ++length;
  const std::string label = formatted("{} {} {} in {} x {} tiles", x.shape().text(), name_of(whole),
                                      name_of(tiled), folding.bands, folding.slices);
  all.push_back({.op = shared(ops::Fold(folding, tiled)), .inputs = {x}, .label = label});
  all.push_back({.op = shared(ops::Unfold(folding, whole)), .inputs = {tiles}, .label = label});
  all.push_back({.op = shared(ops::LastToken(folding, whole)),
                 .inputs = {tiles, Tensor::of(lengths)},
                 .label = label});
}

Examples reorder_examples(Random& random) {
  Examples all;
  constexpr ops::Folding foldings[] = {
      {0, 2, 3, 1, 1}, {1, 2, 16, 1, 1},   {2, 32, 8, 4, 1},       {3, 7, 50, 3, 4},
      {2, 3, 5, 5, 4}, {2, 300, 70, 2, 2}, {3, 7, 50, 3, 4, true}, {1, 256, 64, 4, 16, true}};
  for (const ops::Folding& folding : foldings) {
    add_foldings(random, folding, DType::f32, DType::bf16, all);
    add_foldings(random, folding, any_float_type(random), any_float_type(random), all);
  }
  for (const Shape& shape : {Shape{0, 3}, Shape{5}, Shape{2, 3, 37, 19}, Shape{35, 1100}}) {
    for (int i = 0; i < 4; ++i) {
      all.push_back({shared(ops::Copy()),
                     {any_view(random, any_float_type(random), shape),
                      Tensor(any_float_type(random), shape)}});
    }
  }
  const Tensor integers = Tensor::of(random.indices(6, 1 << 30)).reshaped({2, 3});
  all.push_back({shared(ops::Copy()), {integers.transposed(0, 1), Tensor(DType::i32, {3, 2})}});
  return all;
}

Examples reorder_benchmarks(Random& random) {
  Examples all;
  add_foldings(random, {4, 512, 1024, 2, 2}, DType::f32, DType::bf16, all);
  const Tensor x = random.tensor({1024, 1024});
  all.push_back({.op = shared(ops::Copy()),
                 .inputs = {x, Tensor(DType::bf16, x.shape())},
                 .label = "[1024, 1024] to bf16"});
  all.push_back({.op = shared(ops::Copy()),
                 .inputs = {x.transposed(0, 1), Tensor(DType::f32, x.shape())},
                 .label = "[1024, 1024] transposed"});
  return all;
}

}  // namespace

Catalogue reorder_catalogue() {
  return {{ops::Copy::id, reorder_examples, reorder_benchmarks},
          {ops::Fold::id, reorder_examples, reorder_benchmarks},
          {ops::Unfold::id, reorder_examples, reorder_benchmarks},
          {ops::LastToken::id, reorder_examples, reorder_benchmarks}};
}

}  // namespace sprat
