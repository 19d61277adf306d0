#include "sprat/ops/convolution_backward.h"
#include "sprat/ops/examples/catalogue.h"
#include "sprat/ops/examples/views.h"

namespace sprat {
namespace {

using ops::Conv2d;

ops::ConvSettings square(int stride, int padding, int groups = 1) {
  const ops::Sliding sliding = {.stride = stride, .before = padding, .after = padding};
  return {sliding, sliding, groups};
}

// Any settings, with a bias and an addend at times, in any layout.
Example random_convolution(Random& random, int index) {
  const bool suits_winograd = index % 3 == 0;
  const bool is_depthwise = index % 4 == 1;
  const auto axis = [&] {
    const int most = suits_winograd ? 1 : 3;
    return ops::Sliding{random.between(1, most), random.between(1, most), random.between(0, 3),
                        random.between(0, 3)};
  };
  const auto taps = [&] { return suits_winograd ? 3 : random.between(1, 3); };
  const int groups = is_depthwise ? random.between(1, 19) : random.between(1, 2);
  const Conv2d op({axis(), axis(), groups, static_cast<ops::PaddingMode>(random.between(0, 3))},
                  {static_cast<Rectifier>(index % 5), index % 2 == 0, index % 7 < 3});
  const DType type = index % 5 < 3 ? DType::f32 : DType::f64;
  const int64_t channels = is_depthwise ? 1 : random.between(1, 10);
  const int64_t filters = int64_t{groups} * random.between(1, is_depthwise ? 2 : 19);
  const Tensor x = any_images(
      random, type,
      {random.between(1, 2), channels * groups, random.between(7, 9), random.between(7, 12)});
  const Tensor weight = any_view(random, type, {filters, channels, taps(), taps()}, 0.3F);
  const ops::ConvShape shape = op.conv.shape(Conv2d::id, x.shape(), weight.shape());
  const Shape result = {shape.items, filters, shape.down.outputs(), shape.across.outputs()};
  return {.op = shared(op),
          .inputs = {x, weight, index % 3 != 1 ? any_view(random, type, {filters}) : Tensor(),
                     random.between(0, 1) == 0 ? any_images(random, type, result) : Tensor()},
          .token_inputs = {Conv2d::x, Conv2d::addend},
          .tolerance = type == DType::f32 ? 4e-5 : 1e-12};
}

Examples convolution_benchmarks(Random& random) {
  Examples all;
  const auto add = [&](int64_t side, int64_t channels, int64_t filters, int taps, int stride = 1,
                       int groups = 1) {
    const Conv2d op(square(stride, taps / 2, groups), {Rectifier::relu, true, true});
    const Tensor weight = random.tensor({filters, channels / groups, taps, taps});
    all.push_back({.op = shared(op),
                   .inputs = {ops::channels_first(random.tensor({1, side, side, channels})), weight,
                              random.tensor({filters}), Tensor()},
                   .tolerance = 1e-4,
                   .label = formatted("{0}x{0}{1}, {2} to {3} at {4}x{4}{5}", taps,
                                      groups > 1 ? " depthwise" : "", channels, filters, side,
                                      stride > 1 ? formatted(", stride {}", stride) : ""),
                   .flops = 2.0 * static_cast<double>(weight.shape().count() * side * side) /
                            (stride * stride)});
  };
  add(224, 3, 64, 7, 2);
  for (const int64_t step : {1, 2, 4, 8}) add(56 / step, 64 * step, 64 * step, 3);
  add(56, 64, 128, 3, 2);
  add(56, 64, 256, 1);
  add(14, 1024, 256, 1);
  add(28, 240, 240, 3, 1, 240);
  return all;
}

Examples convolution_examples(Random& random) {
  Examples all;
  const auto add = [&](const ops::ConvSettings& settings, const Shape& x, const Shape& weight) {
    all.push_back(
        {.op = shared(Conv2d(settings)),
         .inputs = {random.tensor(x), random.tensor(weight), random.tensor({weight[0]}), Tensor()},
         .token_inputs = {Conv2d::x},
         .tolerance = 4e-5});
  };
  add(square(1, 1), {0, 2, 4, 4}, {3, 2, 3, 3});
  add(square(1, 1), {1, 1, 1, 1}, {1, 1, 3, 3});
  add(square(1, 0), {3, 40, 1, 1}, {70, 40, 1, 1});
  add(square(1, 0), {1, 1, 10, 15}, {2, 1, 10, 15});
  add(square(2, 3), {1, 3, 15, 16}, {5, 3, 7, 7});
  add(square(1, 1), {2, 2, 41, 38}, {3, 2, 3, 3});     // several blocks of pixels, and of tiles
  add(square(1, 0), {1, 900, 2, 4}, {37, 900, 1, 1});  // several sets of strips
  add(square(1, 0), {2, 9, 5, 7}, {11, 9, 1, 1});      // a product of planes
  add(square(1, 1), {1, 7, 3, 4}, {260, 7, 3, 3});     // strips that are packed late
  add({{}, {.dilation = 2, .before = 6}, 5}, {2, 5, 1, 23}, {5, 1, 1, 4});  // causal, in 1-D
  for (int i = 0; i < 24; ++i) all.push_back(random_convolution(random, i));
  return all;
}

template <Examples (*forward)(Random&)>
Examples convolution_gradients(Random& random) {
  Examples all;
  for (Example example : forward(random)) {
    const ops::ConvSettings conv = static_cast<const Conv2d&>(*example.op).conv;
    const Tensor x = std::get<Tensor>(example.inputs[Conv2d::x]);
    const Tensor weight = std::get<Tensor>(example.inputs[Conv2d::weight]);
    const Tensor upstream =
        any_images(random, x.type(), Conv2d(conv).infer(example.operands())[0].shape);
    example.op = shared(ops::ConvInputGradient(conv, x.shape()[2], x.shape()[3]));
    example.inputs = {upstream, weight};
    example.token_inputs = {0};
    all.push_back(example);
    example.op = shared(ops::ConvWeightGradient(conv, weight.shape()[2], weight.shape()[3]));
    example.inputs = {upstream, x};
    example.token_inputs = {};
    all.push_back(example);
  }
  return all;
}

}  // namespace

Catalogue convolution_catalogue() {
  constexpr auto gradients = convolution_gradients<convolution_examples>;
  constexpr auto large_gradients = convolution_gradients<convolution_benchmarks>;
  return {{Conv2d::id, convolution_examples, convolution_benchmarks},
          {ops::ConvInputGradient::id, gradients, large_gradients},
          {ops::ConvWeightGradient::id, gradients, large_gradients}};
}

}  // namespace sprat
