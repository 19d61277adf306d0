// The operators that only training calls, but for its products.
#include <cmath>

#include "sprat/ops/activate.h"
#include "sprat/ops/call.h"
#include "sprat/ops/cross_entropy.h"
#include "sprat/ops/dropout.h"
#include "sprat/ops/elementwise.h"
#include "sprat/ops/elementwise_backward.h"
#include "sprat/ops/examples/catalogue.h"
#include "sprat/ops/norm_backward.h"
#include "sprat/ops/rotate.h"
#include "sprat/ops/route_backward.h"
#include "sprat/ops/scatter.h"
#include "sprat/ops/updates.h"

namespace sprat {
namespace {

// Of which about a fifth are negative.
Tensor some_indices(Random& random, int64_t count, int64_t end) {
  std::vector<int32_t> indices = random.indices(count, static_cast<int>(end));
  for (int64_t i = 1; i < count; i += 5) indices[i] = -1;
  return Tensor::of(indices);
}

Tensor reference_output(const Operator& op, std::initializer_list<Operand> in, size_t output) {
  return call(op, in, "reference")[output];
}

void add_element_calls(Random& random, const Shape& shape, Examples& all) {
  const Tensor x = random.tensor(shape, 6);
  const Tensor y = random.tensor(shape, 6);
  const Tensor upstream = random.tensor(shape);
  for (const Activation activation : all_activations) {
    all.push_back({shared(ops::Activate(activation)), {x}, {0}});
    all.push_back({shared(ops::GateBackward(activation)), {x, Tensor(), upstream}, {0, 2}});
    all.push_back({shared(ops::GateBackward(activation)), {x, y, upstream}, {0, 1, 2}});
  }
  const Tensor capped = reference_output(ops::SoftCap(5), {x}, 0);
  all.push_back({shared(ops::SoftCapBackward(5)), {capped, upstream}, {0, 1}});
  all.push_back({shared(ops::ClampBackward(2.5F)), {x, upstream}, {0, 1}});
  all.push_back({shared(ops::BinaryCrossEntropy()), {x, upstream}, {0, 1}});
  for (const int words : {1, 3}) {
    all.push_back({shared(ops::Dropout(words == 1 ? 0 : 0.6F, UINT32_MAX - 20)),
                   {x, Tensor::of(random.indices(words, 1 << 30))}});
  }
}

void add_row_calls(Random& random, const Shape& shape, Examples& all) {
  const int64_t tokens = shape[0];
  const int64_t width = shape[1];
  const Tensor x = random.tensor(shape, 3);
  const Tensor upstream = random.tensor(shape);
  all.push_back(
      {shared(ops::NormBackward(false, 1, false)), {x, Tensor(), upstream, Tensor()}, {0, 2}});
  all.push_back({shared(ops::NormBackward(true, 1e-5F, true)),
                 {x, random.tensor({width}), upstream, random.tensor(shape)},
                 {0, 2, 3}});

  const int64_t head_size = width % 64 == 0 ? 64 : width;
  for (const bool backwards : {false, true}) {
    all.push_back({shared(ops::Rotate(head_size, backwards)),
                   {x, random.tensor({tokens, 2, head_size / (backwards ? 2 : 3)})},
                   {0, 1}});
  }

  const Tensor targets = some_indices(random, tokens, width);
  all.push_back({shared(ops::CrossEntropy()), {x, targets}, {0, 1}});
  all.push_back({shared(ops::CrossEntropyBackward()),
                 {x, targets, reference_output(ops::CrossEntropy(), {x, targets}, 1),
                  random.tensor({tokens})},
                 {0, 1, 2, 3}});

  all.push_back({shared(ops::ScatterRows(7)), {x, some_indices(random, tokens, 7)}});
  all.push_back({shared(ops::ScatterColumns()),
                 {x, Tensor::of(random.indices(width, static_cast<int>(width))), Tensor()},
                 {0}});

  if (tokens == 9) {
    const int32_t starts[] = {0, 2, 2, 9};
    all.push_back(
        {shared(ops::ScatterColumns()),
         {x, Tensor::of(random.indices(3 * width, static_cast<int>(width))), Tensor::of(starts)}});
  }

  using enum ops::RoutingRule::Scores;
  const int64_t chosen = std::min<int64_t>(width, 2);
  for (const ops::RoutingRule& rule :
       {ops::RoutingRule{.chosen = chosen, .scores = sigmoid, .epsilon = 0.5F, .scale = 2},
        ops::RoutingRule{.chosen = chosen, .normalised = false},
        ops::RoutingRule{.chosen = chosen}}) {
    all.push_back(
        {shared(ops::RouteBackward(rule)),
         {x, rule.scores == sigmoid ? random.tensor({width}) : Tensor(),
          reference_output(ops::Route(rule), {x, {}, {}}, 0), random.tensor({tokens, chosen})},
         {0, 2, 3}});
  }
}

void add_update_calls(Random& random, const Shape& shape, Examples& all) {
  const auto vector = [&] { return random.tensor({shape.count()}); };
  std::vector<float> squares = random.floats(shape.count());
  for (float& square : squares) square *= square;
  const float of_adamw[] = {0.1F, 0.05F, 0.9F, 0.3F, 1.5F, 0.01F};
  const float of_sgd[] = {0.3F, 0.1F, 0.9F};
  all.push_back({shared(ops::AdamWUpdate()),
                 {vector(), vector(), vector(), Tensor::of(squares), Tensor::of(of_adamw)}});
  all.push_back({shared(ops::SgdUpdate()), {vector(), vector(), Tensor(), Tensor::of(of_sgd)}});
  all.push_back({shared(ops::SgdUpdate()), {vector(), vector(), vector(), Tensor::of(of_sgd)}});
  all.push_back({shared(ops::SumSquares()), {vector()}});
}

using AddCalls = void (*)(Random&, const Shape&, Examples&);

template <AddCalls Add>
Examples small_calls(Random& random) {
  Examples all;
  for (const Shape& shape :
       {Shape{0, 4}, Shape{3, 1}, Shape{9, 37}, Shape{3, 128}, Shape{3, 5501}}) {
    Add(random, shape, all);
  }
  return all;
}

// Each operator's last call, which is its fullest.
template <AddCalls Add>
Examples large_calls(Random& random) {
  const Shape shape = {512, 2048};
  Examples all;
  Add(random, shape, all);
  Examples lasts;
  for (Example& example : all) {
    std::erase_if(lasts,
                  [&](const Example& last) { return last.op->name() == example.op->name(); });
    example.label = shape.text();
    lasts.push_back(example);
  }
  return lasts;
}

template <AddCalls Add, class... Ops>
void add_entries(Catalogue& catalogue) {
  (catalogue.push_back({Ops::id, small_calls<Add>, large_calls<Add>}), ...);
}

}  // namespace

Catalogue training_catalogue() {
  using namespace ops;
  Catalogue all;
  add_entries<add_element_calls, Activate, GateBackward, SoftCapBackward, ClampBackward,
              BinaryCrossEntropy, Dropout>(all);
  add_entries<add_row_calls, NormBackward, Rotate, CrossEntropy, CrossEntropyBackward, ScatterRows,
              ScatterColumns, RouteBackward>(all);
  add_entries<add_update_calls, AdamWUpdate, SgdUpdate, SumSquares>(all);
  return all;
}

}  // namespace sprat
