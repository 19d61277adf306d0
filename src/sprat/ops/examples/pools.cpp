// Pooling, and the other operators between convolutions.
#include "sprat/ops/channels.h"
#include "sprat/ops/examples/catalogue.h"
#include "sprat/ops/examples/views.h"
#include "sprat/ops/pooling.h"

namespace sprat {
namespace {

using Pooling = ops::PoolSettings;

double image_tolerance(DType type) { return type == DType::f32 ? 5e-6 : 1e-13; }

void add_pool(Random& random, Examples& all, const Pooling& pool, const Tensor& x,
              const ops::Pool2d::Options& options) {
  const Tensor upstream = any_images(random, x.type(), pool.result_shape("", x.shape()));
  const double tolerance = image_tolerance(x.type());
  all.push_back({shared(ops::Pool2d(pool, options)), {x}, {0}, 0, tolerance});
  all.push_back({shared(ops::Pool2dBackward(pool)), {x, upstream}, {0, 1}, 0, tolerance});
}

Examples pool_examples(Random& random) {
  Examples all;
  add_pool(random, all, {}, random.tensor({0, 2, 3, 3}), {});
  // The last window would start in the padding. All are equal, so the first is the largest.
  const ops::Windows sparse = {.size = 2, .stride = 4, .padding = 1};
  add_pool(random, all, {.down = sparse, .across = sparse, .ceil_mode = true},
           random.tensor({1, 2, 1, 1}).expanded({1, 2, 6, 6}), {.indices = true});
  for (int i = 0; i < 24; ++i) {
    const bool is_max = i % 2 == 0;
    const auto windows = [&] {
      const int size = random.between(1, 4);
      return ops::Windows{size, random.between(1, 3), is_max ? random.between(1, 2) : 1,
                          random.between(0, size / 2), i % 3 == 0 ? random.between(1, 9) : 0};
    };
    const Pooling pool = {is_max ? Pooling::Kind::max : Pooling::Kind::average,
                          windows(),
                          windows(),
                          i % 5 < 2,
                          i % 4 != 1,
                          i % 7 == 4 ? 3 : 0};
    const Shape shape = {2, random.between(1, 20), random.between(7, 10), random.between(7, 10)};
    add_pool(random, all, pool, any_images(random, i % 8 < 6 ? DType::f32 : DType::f64, shape),
             {random.between(0, 1) == 0, i % 4 == 0});
  }
  return all;
}

Examples pool_benchmarks(Random& random) {
  Examples all;
  const ops::Windows windows = {.size = 3, .stride = 2, .padding = 1};
  add_pool(random, all, {.down = windows, .across = windows},
           ops::channels_first(random.tensor({1, 112, 112, 64})), {.channels_last = true});
  for (Example& example : all) example.label = "3x3 maximum of 64 at 112x112, stride 2";
  return all;
}

Examples channel_examples(Random& random) {
  Examples all;
  for (int i = 0; i < 12; ++i) {
    const DType type = i % 4 < 3 ? DType::f32 : DType::f64;
    const Shape shape = {i % 3, random.between(1, 40), random.between(1, 5), random.between(1, 30)};
    const auto at_times = [&](const Tensor& input) {
      return random.between(0, 2) > 0 ? input : Tensor();
    };
    const Tensor x = any_images(random, type, shape);
    all.push_back({.op = shared(ops::ScaleChannels(static_cast<Rectifier>(i % 5), i % 2 == 0)),
                   .inputs = {x, at_times(any_view(random, type, {shape[0], shape[1]}, 3)),
                              at_times(any_view(random, type, {1, shape[1]})),
                              at_times(any_images(random, type, shape))},
                   .tolerance = image_tolerance(type)});
    all.push_back({.op = shared(ops::JoinChannels(i % 2 == 1)), .inputs = {x}, .tolerance = 0});
    for (int more = 0; more < i / 4; ++more) {
      all.back().inputs.emplace_back(
          any_images(random, type, shape.with_size(1, 9 * more + i % 2)));
    }
  }
  return all;
}

Examples channel_benchmarks(Random& random) {
  const Tensor x = ops::channels_first(random.tensor({1, 56, 56, 128}));
  const Tensor factors = random.tensor({1, 128});
  return {{.op = shared(ops::ScaleChannels(Rectifier::relu, true)),
           .inputs = {x, factors, factors, Tensor()},
           .label = "128 at 56x56"},
          {.op = shared(ops::JoinChannels(true)), .inputs = {x, x}, .label = "twice 128 at 56x56"}};
}

}  // namespace

Catalogue pool_catalogue() {
  return {{ops::Pool2d::id, pool_examples, pool_benchmarks},
          {ops::Pool2dBackward::id, pool_examples, pool_benchmarks},
          {ops::ScaleChannels::id, channel_examples, channel_benchmarks},
          {ops::JoinChannels::id, channel_examples, channel_benchmarks}};
}

}  // namespace sprat
