#include <gmock/gmock.h>

#include <cmath>

#include "lab/core/drawing/canvas.h"
#include "lab/core/drawing/panels.h"
#include "sprat/base/utf8.h"
#include "sprat/sprat.h"

namespace sprat::lab {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string character_at(const std::string& text, size_t row, size_t column) {
  return characters_of(lines_of(text).at(row)).at(column);
}

TEST(Drawing, ANetworkIsCardsAndArrows) {
  EXPECT_EQ("\n" + body_of(Network{.layers = {{2, 20, "swiglu", 120}, {20, 1, "", 21}}}), R"(
2 → 20 → 1: 2 layers, 141 parameters
┌──────────────┐            ┌──────────────┐            ┌──────────────┐
│    Input     │            │   Hidden 1   │            │    Output    │
│              │    2×20    │    2 → 20    │    20×1    │    20 → 1    │
│              │ ─────────▶ │ swiglu gate  │ ─────────▶ │   unknown    │
│     ● ●      │ 120 params │  ● ● … ● ●   │ 21 params  │      ●       │
│   2 units    │            │   20 units   │            │    1 unit    │
└──────────────┘            └──────────────┘            └──────────────┘
)");
  EXPECT_EQ(body_of(Network{}), "It has no layers.\n");
}

TEST(Drawing, ADeepNetworkWrapsAndRepeatsTheJoiningCard) {
  const std::string text = body_of(Network{.layers = {4, {3, 3, "relu", 12}}});
  const auto lines = lines_of(text);
  ASSERT_EQ(lines.size(), 1 + 2 * 7);
  EXPECT_EQ(width_of(lines[1]), 100);
  EXPECT_TRUE(lines[2].ends_with("│   Hidden 3   │"));
  EXPECT_EQ(lines[9], "│   Hidden 3   │            │    Output    │");
}

TEST(Drawing, ALineIsJoinedAndDotsAreNot) {
  const Series rising = {"rising", tensor({0, 1}), tensor({0, 1})};
  const Series falling = {"falling", tensor({0, 1}), tensor({1, 0}), Series::Style::dots};
  const std::string text = body_of(Plot{.series = {rising, falling}});
  EXPECT_EQ(character_at(text, 14, 11) + character_at(text, 1, 90), "oo");
  EXPECT_EQ(character_at(text, 1, 11) + character_at(text, 14, 90), "xx");
  EXPECT_EQ(std::ranges::count(text, 'o'), 80 + 1);
  EXPECT_EQ(std::ranges::count(text, 'x'), 2 + 1);
  EXPECT_THAT(text, HasSubstr("o rising   x falling"));
}

TEST(Drawing, AFieldsFirstRowIsItsLowest) {
  const std::string text = body_of(Scatter{.points = tensor({-1, 1, 1, 1, 5, 0}, {3, 2}),
                                           .classes = tensor({0, 1, 2}),
                                           .labels = {"first", "second", "beyond"},
                                           .field = tensor({0, 1, 0, 0}, {2, 2})});
  EXPECT_EQ(character_at(text, 20, 11) + character_at(text, 20, 54), " ░");
  EXPECT_EQ(character_at(text, 1, 54), "x");
  EXPECT_THAT(text, HasSubstr("│o first"));
  EXPECT_THAT(text, Not(HasSubstr("beyond")));
}

TEST(Drawing, AHeatmapHasFiguresWhereTheyFit) {
  const Heatmap small = {"", tensor({8, 0, 2, 4}, {2, 2}), "is", {"né", "b"}, "said", {"x", "y"}};
  EXPECT_EQ("\n" + body_of(small), R"(
      said
  is   x  y
  né  █8  0
  b   ░2 ▒4
)");
  const std::string wide = body_of(Heatmap{.values = linspace(0, 1, 300).reshape({1, 300})});
  EXPECT_EQ(character_at(wide, 0, 3) + character_at(wide, 0, 99), " █");
}

TEST(Drawing, EachImageHasItsOwnScale) {
  const Images images = {"", tensor({0, 1, 1, 0, 9, 5, 7, 5}, {2, 2, 2}), {"a", "b"}};
  EXPECT_EQ("\n" + body_of(images), R"(
  ┌────┐┌────┐
  │  ██││██  │
  │██  ││▒▒  │
  └────┘└────┘
   a     b
)");
}

TEST(Drawing, ATableCountsCharactersAndNotBytes) {
  EXPECT_EQ(body_of(Table{.header = {"é", "1"}, .rows = {{"ab", "2"}}}), "  é   1\n  ab  2\n");
}

TEST(Drawing, NothingIsTooEmptyOrTooOddToDraw) {
  const Words long_words(3, std::string(200, 'w'));
  for (const Tensor& grid :
       {Tensor(), zeros({2, 2}), full({2, 2}, NAN), tensor({INFINITY, 3e38, -3e38, 1}, {2, 2})}) {
    const Series bars = {long_words[0], grid, grid, Series::Style::bars};
    const std::string text =
        body_of(Plot{.series = {bars, {"", grid, grid}}}) +
        body_of(Scatter{"", grid, {}, long_words}) +
        body_of(Heatmap{"", grid, long_words[0], long_words, long_words[0], long_words}) +
        body_of(Images{"", grid.defined() ? grid.unsqueeze(0) : grid, long_words});
    for (const auto line : lines_of(text)) EXPECT_LE(width_of(line), 100);
  }
}

}  // namespace
}  // namespace sprat::lab
