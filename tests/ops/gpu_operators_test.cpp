// What the walk of the registry cannot show on a GPU: bad indices, and memory that must not be
// read.
#include <gmock/gmock.h>

#include <cmath>

#include "sprat/base/error.h"
#include "sprat/ops/call.h"
#include "sprat/ops/columns.h"
#include "sprat/ops/cross_entropy.h"
#include "sprat/ops/examples/random.h"
#include "sprat/ops/flash_attention.h"
#include "sprat/ops/recurrent.h"
#include "sprat/ops/reorder.h"
#include "sprat/ops/route_backward.h"
#include "sprat/ops/routing.h"
#include "sprat/ops/scatter.h"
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

}  // namespace
}  // namespace sprat
