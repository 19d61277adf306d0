// What the walk of the registry cannot show on a GPU: bad indices, memory that must not be read,
// memory that another library owns, and shapes that only a GPU's kernels divide.
#include <gmock/gmock.h>

#include <cmath>

#include "sprat/base/error.h"
#include "sprat/ops/attention.h"
#include "sprat/ops/call.h"
#include "sprat/ops/columns.h"
#include "sprat/ops/convolution_backward.h"
#include "sprat/ops/cross_entropy.h"
#include "sprat/ops/examples/catalogue.h"
#include "sprat/ops/examples/random.h"
#include "sprat/ops/flash_attention.h"
#include "sprat/ops/pooling.h"
#include "sprat/ops/recurrent.h"
#include "sprat/ops/registry.h"
#include "sprat/ops/reorder.h"
#include "sprat/ops/route_backward.h"
#include "sprat/ops/routing.h"
#include "sprat/ops/scatter.h"
#include "sprat/ops/trials/outcome.h"
#include "sprat/ops/widened_linear.h"
#include "support/test_device.h"

namespace sprat {
namespace {

using testing::HasSubstr;

Tensor floats(const Shape& shape, DType type = DType::f32) {
  return Random().tensor(type, shape).on(test_device());
}

Tensor integers(const std::vector<int32_t>& values) { return Tensor::of(values, test_device()); }

std::string error_of(const Operator& op, std::initializer_list<Operand> in) {
  try {
    call(op, in);
    test_device().synchronize();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(GpuOperators, RefuseExpertsAndRowsThatDoNotExist) {
  for (const int64_t tokens : {2, 600}) {
    for (const int32_t bad : {-1, 4, INT32_MAX}) {
      std::vector<int32_t> experts(tokens, 3);
      experts.back() = bad;
      EXPECT_THAT(
          error_of(ops::Permute(4), {floats({tokens, 8}), integers(experts).reshaped({tokens, 1})}),
          HasSubstr("an expert"));
    }
  }
  EXPECT_THAT(error_of(ops::Unpermute(),
                       {floats({3, 8}), integers({0, 3}).reshaped({1, 2}), floats({1, 2})}),
              HasSubstr("a row"));
}

TEST(GpuOperators, RefuseColumnsThatDoNotExist) {
  for (const int32_t bad : {-1, 2}) {
    EXPECT_THAT(error_of(ops::GatherColumns(), {floats({3, 2}), integers({0, bad}), Operand()}),
                HasSubstr("a column"));
    EXPECT_THAT(error_of(ops::ScatterColumns(), {floats({3, 2}), integers({0, bad}), Operand()}),
                HasSubstr("a column"));
  }
}

TEST(GpuOperators, RefuseBadIndicesInTraining) {
  const Tensor x = floats({3, 4});
  const Tensor each = floats({3});
  const Tensor bad = integers({0, -1, 4});
  EXPECT_THAT(error_of(ops::ScatterRows(4), {x, bad}), HasSubstr("a row"));
  EXPECT_THAT(error_of(ops::CrossEntropy(), {x, bad}), HasSubstr("a target"));
  EXPECT_THAT(error_of(ops::CrossEntropyBackward(), {x, bad, each, each}), HasSubstr("a target"));
  EXPECT_THAT(error_of(ops::RouteBackward({}), {x, Tensor(), bad.reshaped({3, 1}), floats({3, 1})}),
              HasSubstr("an expert"));
  const Weight stack = Random().weight(formats::f16, 8, 4).on(test_device());
  const std::vector<int32_t> all_starts[] = {{1, 2, 3}, {0, 1, 2}, {0, 9000, 3}, {0, -9000, 3}};
  for (const auto& starts : all_starts) {
    EXPECT_THAT(error_of(ops::LinearBackward(), {x, integers(starts), stack}),
                HasSubstr("a start"));
  }
}

TEST(GpuOperators, RefuseLengthsBeyondTheHeight) {
  const ops::Folding folding = {1, 5, 8, 2, 1};
  for (const int32_t length : {INT32_MIN, 0, 6}) {
    EXPECT_THAT(error_of(ops::LastToken(folding, DType::f32),
                         {floats(folding.folded_shape()), integers({length})}),
                HasSubstr("a length"));
  }
}

TEST(GpuOperators, RefuseACacheWhoseHeadsAreTooLargeToCount) {
  const KvLayout layout = {CacheType::f32, 1, int64_t{1} << 25};
  const Tensor cache = floats({0, layout.page_elements()});
  EXPECT_THAT(
      error_of(ops::RotateAndStore(layout), {floats({0, layout.head_size}), {}, {}, {}, {}, cache}),
      HasSubstr("too large"));
}

TEST(GpuOperators, RefuseSlotsThatDoNotExist) {
  const ops::DeltaShape shape = {1, 8, 1, 8};
  for (const auto& [read, write] : {std::pair(2, 0), {running_state, 0}, {0, 2}, {0, -2}}) {
    const Tensor reads = integers({read, running_state, running_state});
    const Tensor writes = integers({no_slot, write, no_slot});
    EXPECT_THAT(error_of(ops::CausalConv(Activation::none),
                         {floats({3, 8}), floats({2, 8}), reads, writes, floats({2, 8}), Tensor()}),
                HasSubstr("a slot"));
    EXPECT_THAT(error_of(ops::GatedDelta(shape),
                         {floats({3, shape.input_width()}), floats({2, shape.state_size()}), reads,
                          writes, floats({3, 1}), floats({3, 1}), floats({1}), floats({1})}),
                HasSubstr("a slot"));
  }
}

using GpuAttention = testing::TestWithParam<DType>;

TEST_P(GpuAttention, RefusesBadStartsAndKeyHeads) {
  const Tensor x = floats({1, 70, 2, 8}, GetParam());
  const Tensor logs = floats({1, 70, 2});
  const auto expect_error = [&](const Tensor& starts, const Tensor& map, const char* text) {
    EXPECT_THAT(error_of(ops::FlashAttention(1), {x, x, x, Tensor(), starts, map}),
                HasSubstr(text));
    EXPECT_THAT(
        error_of(ops::FlashAttentionBackward(1), {x, x, x, Tensor(), starts, map, x, logs, x}),
        HasSubstr(text));
  };
  const std::vector<int32_t> all_starts[] = {{}, {1, 70}, {0, 69}, {0, 9000, 70}, {0, -9000, 70}};
  for (const auto& starts : all_starts) expect_error(integers(starts), Tensor(), "start");
  for (const int32_t head : {-1, 2}) expect_error(Tensor(), integers({0, head}), "a key head");
}

TEST_P(GpuAttention, NeverReadsTheKeysOfHiddenTiles) {
  const Tensor keys = Random().tensor(GetParam(), {1, 150, 1, 8});
  const Tensor mask = Random().tensor({150});
  for (int64_t key = 64; key < 128; ++key) {
    set_element(keys, {0, key, 0, 3}, NAN);
    set_element(mask, key, -INFINITY);
  }
  const Tensor q = floats({1, 70, 1, 8}, GetParam());
  const Tensor k = keys.on(test_device());
  const Tensor hiding = mask.on(test_device());
  const Tensor none;
  const auto forward = call(ops::FlashAttention(1), {q, k, k, hiding, none, none});
  std::vector<Tensor> results = call(ops::FlashAttentionBackward(1),
                                     {q, k, k, hiding, none, none, forward[0], forward[1], q});
  results.push_back(forward[0]);
  for (const Tensor& result : results) {
    EXPECT_THAT(elements_of(result.on(host())), testing::Each(testing::Not(testing::IsNan())));
  }
}

INSTANTIATE_TEST_SUITE_P(, GpuAttention, testing::Values(DType::f32, DType::bf16),
                         [](const auto& test) { return std::string(name_of(test.param)); });

// Those of the test's device that can run a call which lies there.
std::vector<const Algorithm*> able_algorithms(const Example& example) {
  std::vector<const Algorithm*> all = registry().algorithms();
  std::erase_if(all, [&](const Algorithm* algorithm) {
    return algorithm->op != example.op->name() || algorithm->device != test_device().kind() ||
           algorithm->objects_to(*example.op, example.operands());
  });
  return all;
}

void expect_reference(const Example& on_host, const Example& example) {
  const std::vector<double> expected = elements_of(run_example(nullptr, on_host).outputs[0]);
  double largest = 0;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  for (const Algorithm* algorithm : able_algorithms(example)) {
    const Tensor found = run_example(algorithm, example).outputs[0];
    const bool rounds = algorithm->numerics.rounds_factors || size_of(found.type()) < 4;
    const double bound = (rounds ? 2e-2 : 1e-4) * largest;
    ASSERT_THAT(elements_of(found),
                testing::Pointwise(testing::NanSensitiveDoubleNear(bound), expected))
        << algorithm->op << "=" << algorithm->name << " given " << example.text();
  }
}

// The same values and strides, borrowed from one element into a block, as PyTorch may lend them.
Tensor misaligned(const Tensor& tensor, std::vector<Tensor>& owners) {
  if (!tensor.defined() || tensor.shape().count() == 0) return tensor;
  std::vector<int64_t> strides(tensor.shape().rank());
  int64_t span = 1;
  for (size_t i = 0; i < strides.size(); ++i) {
    strides[i] = tensor.stride(i);
    span += (tensor.shape()[i] - 1) * strides[i];
  }
  Device& device = tensor.device();
  const int64_t size = size_of(tensor.type());
  auto* start =
      owners.emplace_back(tensor.type(), Shape{span + 1}, device).data<std::byte>() + size;
  device.copy_within(start, tensor.data<std::byte>(), span * size);
  return Tensor::borrow(start, tensor.type(), tensor.shape(), strides, device);
}

using BorrowedGpuMemory = testing::TestWithParam<std::string>;

TEST_P(BorrowedGpuMemory, NeedsOnlyItsElementsAligned) {
  constexpr size_t calls = 8;
  const Examples all = examples_of(GetParam());
  for (size_t i = 0; i < calls; ++i) {
    const Example& on_host = all[(i + 1) * all.size() / calls - 1];
    Example example = on_host.on(test_device());
    std::vector<Tensor> owners;
    for (auto& input : example.inputs) input = misaligned(std::get<Tensor>(input), owners);
    expect_reference(on_host, example);
  }
}

INSTANTIATE_TEST_SUITE_P(, BorrowedGpuMemory,
                         testing::Values("conv2d", "conv2d_input_gradient",
                                         "conv2d_weight_gradient", "pool2d", "pool2d_backward",
                                         "scale_channels", "join_channels", "gemm",
                                         "flash_attention", "flash_attention_backward"),
                         [](const auto& test) { return test.param; });

TEST(GpuConvolutions, DivideLargeShapes) {
  Random random;
  const auto check = [&](const ops::ConvSettings& conv, const Shape& images, const Shape& filters) {
    const Tensor x = random.tensor(images);
    const Tensor weight = random.tensor(filters);
    const Example forward = {shared(ops::Conv2d(conv)), {x, weight, Tensor(), Tensor()}};
    const Tensor upstream = random.tensor(forward.op->infer(forward.operands())[0].shape);
    for (const Example& example :
         {forward,
          {shared(ops::ConvInputGradient(conv, images[2], images[3])), {upstream, weight}},
          {shared(ops::ConvWeightGradient(conv, filters[2], filters[3])), {upstream, x}}}) {
      expect_reference(example, example.on(test_device()));
    }
  };
  // Several rectangles across, and filters too tall for one strip.
  check({.down = {.dilation = 9}}, {1, 2, 40, 301}, {2, 2, 5, 2});
  check({.down = {.stride = 70}}, {1, 1, 300, 20}, {2, 1, 3, 3});
  // Several tiles each way, in each group and each part of the pixels.
  check({.across = {.before = 1}, .groups = 2}, {3, 132, 9, 11}, {134, 66, 1, 2});
}

TEST(GpuPooling, TakesTheLastNanAsTheLargest) {
  const Tensor x =
      Tensor::of(std::vector{1.F, NAN, NAN, 2.F}, test_device()).reshaped({1, 1, 1, 4});
  const auto out = call(ops::Pool2d({.across = {.size = 4}}, {.indices = true}), {x});
  EXPECT_THAT(elements_of(out[0].on(host())), testing::ElementsAre(testing::IsNan()));
  EXPECT_THAT(elements_of(out[1].on(host())), testing::ElementsAre(2));
}

TEST(GpuStreams, CanBeOrderedAgainstTheDefaultOneExceptInAPlan) {
  Device& device = test_device();
  device.follow_stream(nullptr);
  device.precede_stream(nullptr);
  device.synchronize();
  EXPECT_THROW(device.record([&] { device.follow_stream(nullptr); }), Error);
}

}  // namespace
}  // namespace sprat
