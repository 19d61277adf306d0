#include "lab/web/history.h"

#include <gtest/gtest.h>

namespace sprat::lab {
namespace {

struct Stream final : server::Exchange {
  void respond(server::HttpResponse /*response*/) override { FAIL(); }
  void begin_stream(server::Headers /*headers*/, std::function<void()> call) override {
    on_silence = std::move(call);
  }
  void send(std::string bytes) override {
    EXPECT_EQ(ends, 0);
    ids.push_back(bytes.starts_with("id: ") ? std::stoi(bytes.substr(4)) : 0);
  }
  void end_stream() override { ++ends; }
  bool abandoned() const override { return false; }

  std::function<void()> on_silence;
  std::vector<int> ids;  ///< 0 for a comment
  int ends = 0;
};

std::shared_ptr<Stream> follower_of(History& history) {
  auto stream = std::make_shared<Stream>();
  history.follow(stream, 0);
  return stream;
}

TEST(History, ALateFollowerGetsTheOpeningAndTheLatest) {
  const auto history = std::make_shared<History>("id", "name");
  const auto live = follower_of(*history);
  for (int i = 0; i < 599; ++i) history->add("metric", {});
  history->add("run_completed", {});
  const auto late = follower_of(*history);
  EXPECT_EQ(live->ids.size(), 600);
  ASSERT_EQ(late->ids.size(), 512);
  EXPECT_EQ((std::vector{late->ids[1], late->ids[2], late->ids[511]}), (std::vector{2, 91, 600}));
  EXPECT_EQ((std::vector{live->ends, late->ends}), (std::vector{1, 1}));
}

TEST(History, LargeEventsAreDroppedSooner) {
  const auto history = std::make_shared<History>("id", "name");
  for (int i = 0; i < 6; ++i) history->add("log", std::string(i < 2 ? 1 : 9 << 20, 'x'));
  EXPECT_EQ(follower_of(*history)->ids, (std::vector{1, 2, 4, 5, 6}));
}

TEST(History, OnlyAnOpenStreamIsKeptAlive) {
  const auto history = std::make_shared<History>("id", "name");
  const auto stream = follower_of(*history);
  stream->on_silence();
  history->add("run_failed", {});
  stream->on_silence();
  EXPECT_EQ(stream->ids, (std::vector{0, 1}));
}

}  // namespace
}  // namespace sprat::lab
