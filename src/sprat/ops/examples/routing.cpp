// Choosing experts, and moving rows to them and back.
#include "sprat/ops/routing.h"
#include "sprat/ops/examples/catalogue.h"

namespace sprat {
namespace {

Examples routing_examples(Random& random) {
  const ops::RoutingRule grouped = {.chosen = 3,
                                    .scores = ops::RoutingRule::Scores::sigmoid,
                                    .groups = 4,
                                    .kept_groups = 2,
                                    .group_leaders = 2};
  Examples all = {
      {shared(ops::Route({.chosen = 2})),
       {random.tensor({9, 5}), Tensor(), random.tensor({5})},
       {0}},
      {shared(ops::Route(grouped)), {random.tensor({9, 12}), random.tensor({12}), Tensor()}, {0}},
      {shared(ops::Route({.chosen = 35, .groups = 40, .kept_groups = 3, .normalised = false})),
       {random.tensor({2, 1040}), Tensor(), Tensor()},
       {0}}};
  for (const auto& [tokens, width] : {std::pair(0, 8), {1, 37}, {70, 300}, {3, 1112}}) {
    const auto choices = [&](int end, int less) {
      std::vector<int32_t> values = random.indices(tokens * 3, end + less);
      for (int32_t& value : values) value -= less;
      return Tensor::of(values).reshaped({tokens, 3});
    };
    for (const DType type : {DType::f32, DType::bf16}) {
      all.push_back(
          {shared(ops::Permute(11)), {random.tensor(type, {tokens, width}), choices(9, 0)}});
      all.push_back({shared(ops::Unpermute()),
                     {random.tensor(type, {20, width}), choices(20, 2), random.tensor({tokens, 3})},
                     {1, 2}});
    }
  }
  // More choices and experts than a GPU sorts in one block, and more places than a warp has lanes.
  all.push_back({shared(ops::Permute(300)),
                 {random.tensor(DType::f16, {190, 3}),
                  Tensor::of(random.indices(760, 299)).reshaped({190, 4})}});
  all.push_back({shared(ops::Unpermute()),
                 {random.tensor(DType::f16, {9, 520}),
                  Tensor::of(random.indices(70, 9)).reshaped({2, 35}), random.tensor({2, 35})},
                 {1, 2}});
  return all;
}

Examples routing_benchmarks(Random& random) {
  Examples all;
  constexpr int experts = 128;
  constexpr int chosen = 8;
  for (const int tokens : {1, 512}) {
    const auto choices = [&](int end) {
      return Tensor::of(random.indices(tokens * chosen, end)).reshaped({tokens, chosen});
    };
    const auto add = [&](Example example) {
      example.label = formatted("[{}, 2048] to {} of {}", tokens, chosen, experts);
      all.push_back(std::move(example));
    };
    add({shared(ops::Route({.chosen = chosen})),
         {random.tensor({tokens, experts}), Tensor(), Tensor()}});
    add({shared(ops::Permute(experts)), {random.tensor({tokens, 2048}), choices(experts)}});
    add({shared(ops::Unpermute()),
         {random.tensor({tokens * chosen, 2048}), choices(tokens * chosen),
          random.tensor({tokens, chosen})}});
  }
  return all;
}

}  // namespace

Catalogue routing_catalogue() {
  return {{ops::Route::id, routing_examples, routing_benchmarks},
          {ops::Permute::id, routing_examples, routing_benchmarks},
          {ops::Unpermute::id, routing_examples, routing_benchmarks}};
}

}  // namespace sprat
