#include "sprat/generate/thinking.h"

#include <gmock/gmock.h>

namespace sprat {
namespace {

using testing::FieldsAre;

// What is shown and what is kept, when the reply arrives `step` bytes at a time.
auto split(std::string_view prompt, std::string_view reply, size_t step) {
  ThinkingSplitter splitter(prompt);
  ThinkingSplitter::Parts shown;
  for (size_t at = 0; at < reply.size() + step; at += step) {
    const auto parts =
        at < reply.size() ? splitter.push(reply.substr(at, step)) : splitter.finish();
    shown.thinking += parts.thinking;
    shown.answer += parts.answer;
  }
  return std::pair(shown, splitter.message());
}

TEST(Thinking, IsFoundHoweverTheReplyIsCut) {
  for (const size_t step : {1, 3, 100}) {
    EXPECT_THAT(
        split("hi", "\n<think>\na < b\n</think>\n\nyes ", step),
        FieldsAre(FieldsAre("\n<think>\na < b\n</think>", "\n\nyes "), FieldsAre("a < b", "yes ")));
    EXPECT_THAT(split("hi <think>\n", "hm</think>no", step),
                FieldsAre(FieldsAre("hm</think>", "no"), FieldsAre("hm", "no")));
    EXPECT_THAT(split("hi", "<think>cut </th", step).second, FieldsAre("cut </th", ""));
    EXPECT_THAT(split("hi", " use <think> tags", step).second, FieldsAre("", " use <think> tags"));
    EXPECT_THAT(split("hi", "<th", step).first, FieldsAre("", "<th"));
  }
}

}  // namespace
}  // namespace sprat
