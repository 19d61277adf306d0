#include "sprat/generate/text_stream.h"

#include <gmock/gmock.h>

#include "sprat/base/utf8.h"
#include "sprat/ops/examples/random.h"
#include "support/errors.h"

namespace sprat {
namespace {

using testing::ElementsAre;

// What each piece releases, and then what finishing does.
std::vector<std::string> chunks(TextStream& stream, const std::vector<std::string>& pieces) {
  std::vector<std::string> released;
  released.reserve(pieces.size() + 1);
  for (const std::string& piece : pieces) released.push_back(stream.push(piece));
  released.push_back(stream.finish());
  return released;
}

TEST(TextStream, HoldsBackPartsOfACharacter) {
  TextStream stream;
  EXPECT_THAT(chunks(stream, {" \xE2", "\x82", "\xAC!", "\xF0\x9F"}),
              ElementsAre(" ", "", "€!", "", "\uFFFD"));
}

TEST(TextStream, NeverSendsTheStartOfAStopString) {
  TextStream stream({"END"});
  EXPECT_THAT(chunks(stream, {"x E", "N", "D y", "z"}), ElementsAre("x ", "", "", "", ""));
  EXPECT_TRUE(stream.stopped());
}

TEST(TextStream, KeepsTheTextBeforeAStopString) {
  TextStream stream({"\n"});
  EXPECT_THAT(chunks(stream, {"ok", "!\n"}), ElementsAre("ok", "!", ""));
}

TEST(TextStream, ReleasesAFalseStart) {
  TextStream stream({"END"});
  EXPECT_THAT(chunks(stream, {"EN", "E", "N"}), ElementsAre("", "EN", "", "EN"));
  EXPECT_FALSE(stream.stopped());
  EXPECT_THAT(error_of([] { TextStream({""}); }), testing::HasSubstr("empty"));
}

TEST(TextStream, GivesTheSameTextHoweverItIsCut) {
  const std::vector<std::string> stops = {"abab", "ba€", "bab"};
  Random random;
  for (int round = 0; round < 2000; ++round) {
    std::string bytes;
    for (const int32_t i : random.indices(12, 5)) bytes += "ab\xE2\x82\xAC"[i];
    TextStream whole(stops);
    std::string expected = whole.push(bytes);
    expected += whole.finish();

    TextStream stream(stops);
    std::string actual;
    for (const char byte : bytes) {
      const std::string chunk = stream.push({&byte, 1});
      ASSERT_EQ(find_invalid_utf8(chunk), std::string::npos);
      actual += chunk;
    }
    ASSERT_EQ(actual + stream.finish(), expected);
  }
}

}  // namespace
}  // namespace sprat
