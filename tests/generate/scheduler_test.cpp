#include "sprat/generate/scheduler.h"

#include <gmock/gmock.h>

#include <map>

#include "sprat/ops/examples/random.h"
#include "sprat/ops/page_size.h"
#include "sprat/ops/state_layout.h"

namespace sprat {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

TEST(Scheduler, DecodingGoesBeforeAPromptWhichIsCutToFit) {
  Scheduler scheduler({.step_tokens = 10, .step_rows = 4, .groups = {{.pages = 8}}});
  const auto prompt = scheduler.open();
  const auto decoding = scheduler.open();
  scheduler.append(prompt, std::vector<Token>(16), 6);
  scheduler.append(decoding, std::vector<Token>(1), 1);
  const auto step = [&] {
    const auto plan = scheduler.plan();
    scheduler.commit(plan);
    return plan.slices;
  };
  EXPECT_THAT(step(), ElementsAre(FieldsAre(decoding, 0, 1, 1), FieldsAre(prompt, 0, 9, 0)));
  EXPECT_THAT(step(), ElementsAre(FieldsAre(prompt, 9, 5, 4)));
  EXPECT_THAT(step(), ElementsAre(FieldsAre(prompt, 14, 2, 2)));
  EXPECT_THAT(step(), ElementsAre());
}

// Plays the model: writes each token into its slots, and checks that all it should see are in
// theirs. A recurrent state is the list of the tokens that it has seen.
class Simulation {
 public:
  static constexpr int window = 20;
  static constexpr int context = 5 * page_positions;

  explicit Simulation(int64_t spare)
      : groups{{.pages = 5 + spare},
               {.retention = {.window = window}, .pages = 3 + spare},
               {.retention = {.recurrent = true}, .pages = 1 + spare}} {}

  void act() {
    if (owed_.empty() || (owed_.size() < 6 && random_.between(0, 5) == 0)) {
      owed_[owed_.empty() || random_.between(0, 1) == 0 ? scheduler.open() : scheduler.fork(any())];
    }
    const Scheduler::Id id = any();
    const auto size = static_cast<int>(scheduler.tokens(id).size());
    if (const int choice = random_.between(0, 15); choice == 0) {
      scheduler.close(id);
      owed_.erase(id);
    } else if (choice < 3) {
      scheduler.truncate(id, random_.between(0, size));
      owed_[id] = 0;
    } else if (choice == 6) {
      scheduler.mark(id, random_.between(size, context));
    } else if (choice == 7) {
      scheduler.mark_all_from(id, random_.between(size, 2 * context));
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

  std::vector<CacheGroup> groups;
  Scheduler scheduler{{.step_tokens = 24, .step_rows = 8, .groups = groups}};

 private:
  Scheduler::Id any() {
    return std::next(owed_.begin(), random_.between(0, static_cast<int>(owed_.size()) - 1))->first;
  }

  void play_pages(const Scheduler::Plan& plan, size_t group) {
    const GroupPlan& access = plan.groups[group];
    std::map<int64_t, Token>& cache = pages_[group];
    for (const auto& [from, to] : access.copies) {
      for (int i = 0; i < page_positions; ++i)
        cache[to * page_positions + i] = cache[from * page_positions + i];
    }
    for (size_t written = 0; const auto& [id, first, count, wanted] : plan.slices) {
      for (int64_t at = first; at < first + count; ++at) {
        cache[access.writes.at(written++)] = scheduler.tokens(id)[at];
      }
    }
    for (size_t row = 0; const auto& [id, first, count, wanted] : plan.slices) {
      const std::span<const int32_t> table = access.tables.at(row++);
      const int64_t oldest = group == 0 ? 0 : std::max<int64_t>(0, first + 1 - window);
      for (int64_t at = oldest; at < first + count; ++at) {
        const int64_t slot = table[at / page_positions] * page_positions + at % page_positions;
        EXPECT_EQ(cache[slot], scheduler.tokens(id)[at]);
      }
    }
  }

  void play_states(const Scheduler::Plan& plan) {
    const GroupPlan& access = plan.groups[2];
    std::vector<Token> state;
    for (size_t token = 0; const auto& [id, first, count, wanted] : plan.slices) {
      const std::vector<Token>& tokens = scheduler.tokens(id);
      for (int64_t at = first; at < first + count; ++at, ++token) {
        if (access.reads.at(token) == fresh_state) state.clear();
        if (access.reads[token] >= 0) state = states_.at(access.reads[token]);
        state.push_back(tokens[at]);
        if (access.writes.at(token) != no_slot) states_[access.writes[token]] = state;
      }
      EXPECT_TRUE(std::ranges::equal(state, std::span(tokens).first(first + count)));
    }
  }

  bool step() {
    const Scheduler::Plan plan = scheduler.plan();
    play_pages(plan, 0);
    play_pages(plan, 1);
    play_states(plan);
    if (random_.between(0, 30) == 0) {
      scheduler.abandon(plan);
      return true;
    }
    for (const auto& [id, first, count, wanted] : plan.slices) {
      if (wanted > 0) {
        EXPECT_EQ(first + count - wanted, std::ssize(scheduler.tokens(id)) - owed_[id])
            << "a row out of order";
      }
      owed_[id] -= wanted;
    }
    scheduler.commit(plan);
    return !plan.slices.empty();
  }

  Random random_;
  std::map<Scheduler::Id, int64_t> owed_;  // the rows of logits that each sequence still awaits
  std::map<int64_t, Token> pages_[2];
  std::map<int32_t, std::vector<Token>> states_;
};

TEST(Scheduler, AnyMixOfRequestsSeesItsOwnTokensAndLeavesEveryPageFree) {
  for (const int64_t spare : {0, 3, 40}) {
    Simulation simulation(spare);
    for (int action = 0; action < 20000 && !HasFailure(); ++action) simulation.act();
    simulation.drain();
    for (size_t group = 0; group < 3; ++group) {
      const Ledger& ledger = simulation.scheduler.ledger(group);
      EXPECT_EQ(ledger.free_pages(), simulation.groups[group].pages);
      EXPECT_LE(ledger.touched_pages(), simulation.groups[group].pages);
    }
  }
}

}  // namespace
}  // namespace sprat
