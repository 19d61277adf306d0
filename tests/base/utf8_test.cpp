#include "sprat/base/utf8.h"

#include <gmock/gmock.h>

#include "support/errors.h"

namespace sprat {
namespace {

TEST(Utf8, RepairsAsPythonDoes) {
  EXPECT_EQ(repair_utf8("a\xE2\x82z"), "a\uFFFDz");
  EXPECT_EQ(repair_utf8("\xF0\x9F\xA6"), "\uFFFD");
  EXPECT_EQ(repair_utf8("\xC0\x80"), "\uFFFD\uFFFD");
  EXPECT_EQ(repair_utf8("\xED\xA0\x80"), "\uFFFD\uFFFD\uFFFD");
  EXPECT_EQ(repair_utf8("é🦉"), "é🦉");
}

TEST(Utf8, KnowsWhichEndingsCanBeCompleted) {
  EXPECT_EQ(unfinished_utf8("a\xF0\x9F\xA6"), 3);
  EXPECT_EQ(unfinished_utf8("a\xE0"), 1);
  EXPECT_EQ(unfinished_utf8("€"), 0);
  EXPECT_EQ(unfinished_utf8("\xED\xA0"), 0);
  EXPECT_EQ(unfinished_utf8("\x82"), 0);
}

TEST(Utf8, TextLosesItsMarkAndMustBeValid) {
  EXPECT_EQ(utf8_text("\uFEFFhi", "x"), "hi");
  EXPECT_THAT(error_of([] { utf8_text("a\ncaf\xE9", "x"); }), testing::HasSubstr("0xE9 on line 2"));
}

}  // namespace
}  // namespace sprat
