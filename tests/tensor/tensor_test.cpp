#include "sprat/tensor/tensor.h"

#include <gmock/gmock.h>

#include "sprat/ops/examples/random.h"
#include "support/errors.h"

namespace sprat {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Tensor, ViewsShareElementsAndKeepThemAlive) {
  const Tensor rows = Tensor::of(std::vector<float>{0, 1, 2, 3, 4, 5}).reshaped({3, 2}).rows(1, 2);
  const Tensor reuses_freed_memory = Tensor::of(std::vector<float>(6, 9));
  rows.rows(1, 1).data<float>()[0] = 7;
  std::vector<float> values;
  rows.copy_to_host(values);
  EXPECT_THAT(values, ElementsAre(2, 3, 7, 5));
}

TEST(Tensor, RefusesImpossibleShapes) {
  const Tensor tensor(DType::f32, {3, 2});
  EXPECT_THAT(error_of([&] { tensor.reshaped({7}); }), HasSubstr("[3, 2] to [7]"));
  EXPECT_THAT(error_of([&] { tensor.rows(2, 2); }), HasSubstr("2 from index 2"));
  EXPECT_THAT(error_of([] { Shape({INT64_MAX / 2, 3}); }), HasSubstr("no tensor can"));
  EXPECT_THAT(error_of([] { Shape({0, INT64_MAX / 2, 3}); }), HasSubstr("no tensor can"));
  EXPECT_THAT(error_of([] { Shape({-1}); }), HasSubstr("no tensor can"));
}

TEST(Weight, GivesEveryRowBackExactlyInEveryFormat) {
  constexpr int64_t rows = 37;
  for (const Format* format : all_formats()) {
    if (!format->readable() || format->widened_to != nullptr) continue;
    const int64_t columns = 3 * format->block_values;
    const std::vector<std::byte> blocks = Random().blocks(*format, rows * columns);
    std::vector<float> expected(rows * columns);
    format->decode(blocks.data(), rows * columns, expected.data());

    const Weight weight(*format, rows, columns, [&](int64_t row, std::byte*) {
      return blocks.data() + format->bytes(row * columns);
    });
    std::vector<float> actual(rows * columns);
    for (int64_t row = 0; row < rows; ++row) weight.read_row(row, &actual[row * columns]);
    EXPECT_EQ(actual, expected) << format->name;
  }
}

TEST(Weight, RefusesPartBlocks) {
  EXPECT_THAT(error_of([] { Random().weight(formats::q8_0, 2, 40); }), HasSubstr("in q8_0"));
}

}  // namespace
}  // namespace sprat
