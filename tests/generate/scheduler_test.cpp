#include "sprat/generate/scheduler.h"

#include <gmock/gmock.h>

#include <map>

#include "sprat/ops/page_size.h"
#include "support/random.h"

namespace sprat {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

TEST(Scheduler, DecodingGoesBeforeAPromptWhichIsCutToFit) {
  Scheduler scheduler({.step_tokens = 10, .step_rows = 4, .groups = 1, .pages = 8});
  const auto prompt = scheduler.open();
  const auto decoding = scheduler.open();
  scheduler.append(prompt, std::vector<Token>(16), 6);
  scheduler.append(decoding, std::vector<Token>(1), 1);
  const auto step = [&] {
    const auto slices = scheduler.plan();
    scheduler.commit(slices);
    return slices;
  };
  EXPECT_THAT(step(), ElementsAre(FieldsAre(decoding, 0, 1, 1), FieldsAre(prompt, 0, 9, 0)));
  EXPECT_THAT(step(), ElementsAre(FieldsAre(prompt, 9, 5, 4)));
  EXPECT_THAT(step(), ElementsAre(FieldsAre(prompt, 14, 2, 2)));
  EXPECT_THAT(step(), ElementsAre());
}

// Plays the model: writes each token into its slot, and checks that all before it are in theirs.
class Simulation {
 public:
  static constexpr int pages = 7;
  static constexpr int context = 5 * page_positions;

  void act() {
    if (owed_.empty() || (owed_.size() < 6 && random_.between(0, 5) == 0)) {
      owed_[owed_.empty() || random_.between(0, 1) == 0 ? scheduler.open() : scheduler.fork(any())];
    }
    const Scheduler::Id id = any();
    const auto size = static_cast<int>(scheduler.tokens(id).size());
    if (const int choice = random_.between(0, 9); choice == 0) {
      scheduler.close(id);
      owed_.erase(id);
    } else if (choice < 3) {
      scheduler.truncate(id, random_.between(0, size));
      owed_[id] = 0;
    } else if (choice < 6) {
      const int count = random_.between(0, std::min(50, context - size));
      owed_[id] = random_.between(0, std::min(20, size + count));
      scheduler.append(id, random_.indices(count, 1 << 30), owed_[id]);
    } else {
      step();
    }
  }

  void drain() {
    for (int steps = 0; step(); ++steps) ASSERT_LT(steps, 1000);
    for (const auto& [id, rows] : owed_) {
      EXPECT_EQ(rows, 0);
      EXPECT_FALSE(scheduler.busy(id));
      scheduler.close(id);
    }
  }

  Scheduler scheduler{{.step_tokens = 24, .step_rows = 8, .groups = 2, .pages = pages}};

 private:
  Scheduler::Id any() {
    return std::next(owed_.begin(), random_.between(0, static_cast<int>(owed_.size()) - 1))->first;
  }

  Token& slot(Scheduler::Id id, size_t group, int64_t at) {
    return cache_[group].at(scheduler.pages(id, group)[at / page_positions] * page_positions +
                            at % page_positions);
  }

  bool step() {
    const auto slices = scheduler.plan();
    for (const auto& [id, first, count, wanted] : slices) {
      const std::vector<Token>& tokens = scheduler.tokens(id);
      for (size_t group = 0; group < 2; ++group) {
        for (int64_t at = first; at < first + count; ++at) slot(id, group, at) = tokens[at];
        for (int64_t at = 0; at < first; ++at) EXPECT_EQ(slot(id, group, at), tokens[at]);
      }
      if (wanted > 0) {
        EXPECT_EQ(first + count - wanted, std::ssize(tokens) - owed_[id]) << "a row out of order";
      }
      owed_[id] -= wanted;
    }
    scheduler.commit(slices);
    return !slices.empty();
  }

  Random random_;
  std::map<Scheduler::Id, int64_t> owed_;  // the rows of logits that each sequence still awaits
  std::array<Token, pages * page_positions> cache_[2] = {};
};

TEST(Scheduler, AnyMixOfRequestsSeesItsOwnTokensAndLeavesEveryPageFree) {
  Simulation simulation;
  for (int action = 0; action < 30000 && !HasFailure(); ++action) simulation.act();
  simulation.drain();
  EXPECT_EQ(simulation.scheduler.free_pages(0), Simulation::pages);
  EXPECT_EQ(simulation.scheduler.free_pages(1), Simulation::pages);
}

}  // namespace
}  // namespace sprat
