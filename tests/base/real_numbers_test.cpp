#include "sprat/base/real_numbers.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>

namespace sprat {
namespace {

void expect_as_from_chars(const std::string& text) {
  SCOPED_TRACE(text);
  const std::string followed = text + "7";  // which must not be read
  const char* first = followed.data();
  double expected = 42;
  double value = 42;
  const auto wanted = std::from_chars(first, first + text.size(), expected);
  const auto read = read_real_by_strtod(first, first + text.size(), value);
  EXPECT_EQ(read.ptr - first, wanted.ptr - first);
  EXPECT_EQ(read.ec, wanted.ec);
  if (std::isnan(expected)) {
    EXPECT_TRUE(std::isnan(value));
  } else {
    EXPECT_EQ(std::bit_cast<uint64_t>(value), std::bit_cast<uint64_t>(expected));
  }
}

TEST(RealNumbers, StrtodAgreesAtTheEdges) {
  for (const char* text : {"",
                           "-0",
                           "+1",
                           " 1",
                           "0x10",
                           "1,5",
                           "inf",
                           "-Infinity",
                           "infinit",
                           "NaN",
                           "nan(1)",
                           "no",
                           "1.7976931348623157e308",
                           "1.8e308",
                           "5e-324",
                           "2e-324",
                           "9007199254740993",
                           "0e99999999999999999999",
                           "1e99999999999999999999",
                           "1e-99999999999999999999"}) {
    expect_as_from_chars(text);
  }
  expect_as_from_chars("0." + std::string(400, '0') + "1e401");
}

TEST(RealNumbers, StrtodAgreesOnRandomText) {
  constexpr std::string_view letters = "00123456789..-+eE";
  std::mt19937 random(1);
  for (int i = 0; i < 100'000 && !HasFailure(); ++i) {
    std::string text(random() % 12, ' ');
    for (char& letter : text) letter = letters[random() % letters.size()];
    expect_as_from_chars(text);
  }
}

}  // namespace
}  // namespace sprat
