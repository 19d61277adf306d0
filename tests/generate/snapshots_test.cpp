// Models whose caches cannot simply be rewound: windows and recurrent states.
#include <gmock/gmock.h>

#include "sprat/generate/engine.h"
#include "sprat/generate/generation.h"
#include "sprat/generate/head_drafter.h"
#include "support/errors.h"
#include "support/tiny_decoder.h"

namespace sprat {
namespace {

std::vector<Token> operator+(std::vector<Token> start, const std::vector<Token>& more) {
  start.insert(start.end(), more.begin(), more.end());
  return start;
}

class Snapshots : public testing::Test {
 protected:
  // Checks the bits of the next logits, and returns how many tokens they took.
  int64_t cost_of_logits(Sequence& checked) {
    Engine other(decoder);
    Sequence cold(other);
    cold.append(checked.tokens());
    const int64_t before = engine.evaluated_tokens();
    EXPECT_EQ(checked.logits(), cold.logits());
    return engine.evaluated_tokens() - before;
  }

  int64_t cost_of_branching_at(int64_t length) {
    sequence.truncate(length);
    sequence.append(some_tokens(3, length));
    return cost_of_logits(sequence);
  }

  Decoder decoder = tiny_decoder(formats::q8_0, tiny_hybrid_spec());
  Engine engine{decoder, {.batch = 40, .cached_contexts = 2}};
  Sequence sequence{engine};
};

TEST_F(Snapshots, ASequenceGoesBackToItsLastMark) {
  for (const int64_t length : {7, 100, 205}) sequence.mark(length);
  sequence.append(some_tokens(300));
  engine.run();
  EXPECT_EQ(cost_of_branching_at(300), 3);
  EXPECT_EQ(cost_of_branching_at(205), 3);
  EXPECT_EQ(cost_of_branching_at(205), 3);
  EXPECT_EQ(cost_of_branching_at(110), 10 + 3);
  EXPECT_EQ(cost_of_branching_at(99), 92 + 3);
  EXPECT_EQ(cost_of_branching_at(6), 6 + 3);
}

TEST_F(Snapshots, TheFirstMarkOutlivesLaterOnes) {
  for (int64_t length = 10; length <= 200; length += 10) {
    sequence.mark(length);
    sequence.append(some_tokens(10, length));
    engine.run();
  }
  EXPECT_EQ(cost_of_branching_at(180), 3);
  EXPECT_EQ(cost_of_branching_at(20), 10 + 3);
}

TEST_F(Snapshots, GuessesRollBackToAnyOfThem) {
  sequence.append(some_tokens(90));
  sequence.mark_all_from(90);
  sequence.append(some_tokens(7, 2));
  engine.run();
  EXPECT_EQ(cost_of_branching_at(94), 3);
  EXPECT_EQ(cost_of_branching_at(90), 3);
}

TEST_F(Snapshots, AForkSharesTheStateAndTheMarks) {
  sequence.mark(50);
  sequence.append(some_tokens(70));
  engine.run();
  Sequence fork = sequence.fork();
  EXPECT_EQ(cost_of_branching_at(70), 3);
  fork.append(some_tokens(5, 2));
  EXPECT_EQ(cost_of_logits(fork), 5);
  fork.truncate(50);
  fork.append(some_tokens(2, 3));
  EXPECT_EQ(cost_of_logits(fork), 2);
  EXPECT_EQ(cost_of_branching_at(50), 3);
}

TEST_F(Snapshots, AFailedStepLeavesNoHalfWrittenState) {
  sequence.append(some_tokens(30));
  engine.run();
  sequence.append(some_tokens(5, 2));
  sequence.watch([](auto&&...) { fail(Fault::resource, "out of luck"); });
  EXPECT_EQ(error_of([&] { engine.step(); }), "out of luck");
  sequence.watch({});
  EXPECT_EQ(cost_of_logits(sequence), 35);
}

TEST_F(Snapshots, ALaterPromptThatDropsTheReplyEvaluatesOnlyWhatIsNew) {
  const auto reply = [&](const std::vector<Token>& prompt, int64_t mark) {
    const Generation generation(sequence, prompt, {.max_tokens = 40, .marks = {mark}});
    engine.run();
    return generation.reused_tokens();
  };
  const std::vector<Token> opening = some_tokens(4, 9);
  const std::vector<Token> first = some_tokens(50);
  const std::vector<Token> second = first + some_tokens(60, 2);
  EXPECT_EQ(reply(first + opening, 50), 0);
  EXPECT_EQ(reply(second + opening, 110), 50);
  EXPECT_EQ(reply(second + some_tokens(30, 3) + opening, 140), 110);
  EXPECT_EQ(reply(second + some_tokens(30, 3) + opening, 140), 143);
}

TEST(Window, MemoryStopsGrowing) {
  DecoderSpec spec = tiny_spec(1 << 20);
  for (LayerSpec& layer : spec.layers)
    std::get<nn::AttentionSpec>(layer.mixer).scoring.window = 100;
  const Decoder decoder = tiny_decoder(formats::q8_0, spec);
  Engine engine(decoder, {.batch = 32});
  Sequence sequence(engine);
  const auto bytes_after = [&](int64_t tokens) {
    sequence.append(some_tokens(tokens));
    engine.run();
    return engine.cache_bytes();
  };
  const int64_t early = bytes_after(32);
  const int64_t full = bytes_after(224);
  EXPECT_GT(full, early);
  EXPECT_LE(full, spec.cache_bytes(CacheType::f16, 100) * 2);
  EXPECT_EQ(bytes_after(5000), full);
}

TEST(Capacity, AWindowLetsTheContextOutgrowTheMemory) {
  DecoderSpec spec = tiny_spec(1 << 20);
  constexpr int64_t budget = 1 << 20;
  const int64_t fitted = fit_cache(spec, {}, {budget}).context;
  EXPECT_LE(spec.cache_bytes(CacheType::f16, fitted), budget);
  EXPECT_GT(spec.cache_bytes(CacheType::f16, fitted), budget * 0.95);
  EXPECT_THAT(error_of([&] { fit_cache(spec, {.context = 2 * fitted}, {budget}); }),
              testing::HasSubstr("ask for less"));
  for (LayerSpec& layer : spec.layers)
    std::get<nn::AttentionSpec>(layer.mixer).scoring.window = 100;
  EXPECT_EQ(fit_cache(spec, {}, {budget}).context, spec.context);
}

TEST_F(Snapshots, TheDraftHeadSeesOnlyTheTokensThatWereKept) {
  const auto guess_after = [&](const std::vector<Token>& tokens, bool with_detours) {
    HeadDrafter drafter(decoder, engine.context(), CacheType::f16);
    Sequence watched(engine);
    watched.watch(drafter.watcher());
    for (size_t at = 0; with_detours && at + 20 < tokens.size(); at += 17) {
      watched.append(std::span(tokens).subspan(at, 17));
      engine.run();
      if (at % 3 == 0) drafter.draft(std::span(tokens).first(at + 18), 3);
      watched.mark_all_from(at + 17);
      watched.append(some_tokens(3, at));
      engine.run();
      watched.truncate(at + 17);
    }
    watched.append(std::span(tokens).first(tokens.size() - 1).subspan(watched.size()));
    engine.run();
    return drafter.logits_after(tokens);
  };
  const std::vector<float> direct = guess_after(some_tokens(200), false);
  EXPECT_EQ(direct.size(), 101);
  EXPECT_EQ(guess_after(some_tokens(200), true), direct);
}

}  // namespace
}  // namespace sprat
