#include "sprat/generate/engine.h"

#include <gmock/gmock.h>

#include <deque>

#include "sprat/base/thread_pool.h"
#include "sprat/generate/generation.h"
#include "sprat/ops/registry.h"
#include "support/errors.h"
#include "support/tiny_decoder.h"

namespace sprat {
namespace {

using testing::HasSubstr;

std::vector<float> all_logits(const Decoder& decoder, const EngineOptions& options,
                              const std::vector<Token>& tokens, int mates = 0) {
  Engine engine(decoder, options);
  std::deque<Sequence> others;
  for (int i = 0; i < mates; ++i) others.emplace_back(engine).append(some_tokens(1 + 40 * i, i), 1);
  std::vector<float> logits;
  Sequence sequence(engine);
  sequence.append(tokens, std::ssize(tokens), [&](int64_t position, std::span<const float> row) {
    EXPECT_EQ(position * row.size(), logits.size());
    logits.insert(logits.end(), row.begin(), row.end());
  });
  engine.run();
  EXPECT_EQ(logits.size(), tokens.size() * 101);
  return logits;
}

TEST(Engine, LogitsAreTheSameBitsWhateverTheThreadsBatchAndMates) {
  const std::vector<Token> tokens = some_tokens(300);
  for (const Format* format : {&formats::f32, &formats::bf16, &formats::q8_0, &formats::q4_0}) {
    const bool hybrid = format == &formats::f32 || format == &formats::q4_0;
    const Decoder decoder = tiny_decoder(*format, hybrid ? tiny_hybrid_spec() : tiny_spec());
    for (const CacheType type : {CacheType::f16, CacheType::f32, CacheType::q8_0, CacheType::tq4}) {
      set_thread_count(1);
      const auto expected = all_logits(decoder, {.cache_type = type}, tokens);
      for (const auto& [threads, batch, mates] : {std::tuple(2, 1, 0), {3, 7, 2}, {2, 100, 4}}) {
        set_thread_count(threads);
        const EngineOptions options = {.batch = batch, .cache_type = type, .cached_contexts = 3};
        EXPECT_TRUE(all_logits(decoder, options, tokens, mates) == expected)
            << format->name << ", " << threads << " threads, batch " << batch;
      }
    }
  }
}

TEST(Engine, TheCacheIsOfTheFamilysTypeUnlessAnotherIsAskedFor) {
  DecoderSpec spec = tiny_spec();
  spec.cache_type = CacheType::f32;
  const Decoder usual = tiny_decoder(formats::f32);
  const Decoder wide = tiny_decoder(formats::f32, spec);
  const std::vector<Token> tokens = some_tokens(10);
  EXPECT_TRUE(all_logits(wide, {}, tokens) ==
              all_logits(usual, {.cache_type = CacheType::f32}, tokens));
  EXPECT_TRUE(all_logits(wide, {.cache_type = CacheType::f16}, tokens) ==
              all_logits(usual, {}, tokens));
  EXPECT_FALSE(all_logits(wide, {}, tokens) == all_logits(usual, {}, tokens));
}

TEST(Engine, TheWholeModelAgreesWithItsReferences) {
  const Decoder decoder = tiny_decoder(formats::f16, tiny_hybrid_spec());
  const std::vector<Token> tokens = some_tokens(40);
  const auto fast = all_logits(decoder, {.cache_type = CacheType::f32}, tokens);
  for (const Algorithm* each : registry().algorithms()) registry().choose(each->op, "reference");
  const auto slow = all_logits(decoder, {.cache_type = CacheType::f32}, tokens);
  for (const Algorithm* each : registry().algorithms()) registry().choose(each->op, std::nullopt);
  EXPECT_FALSE(fast == slow);
  EXPECT_THAT(fast, testing::Pointwise(testing::FloatNear(1e-4), slow));
}

// Each test runs on a plain model and on a hybrid.
class Sequences : public testing::TestWithParam<bool> {
 protected:
  std::vector<float> cold_logits(const std::vector<Token>& tokens) {
    Engine other(decoder);
    Sequence sequence(other);
    sequence.append(tokens);
    return sequence.logits();
  }

  Completion generate_alone(const std::vector<Token>& prompt, const GenerationOptions& options) {
    Engine other(decoder);
    Sequence sequence(other);
    const Generation generation(sequence, prompt, options);
    other.run();
    return generation.completion();
  }

  Decoder decoder = tiny_decoder(formats::q8_0, GetParam() ? tiny_hybrid_spec() : tiny_spec());
  Engine engine{decoder};
};

INSTANTIATE_TEST_SUITE_P(, Sequences, testing::Bool());

TEST_P(Sequences, ForksShareTheCacheAndThenGoTheirOwnWays) {
  Sequence first(engine);
  first.append(some_tokens(70));
  engine.run();
  Sequence second = first.fork();
  second.append(some_tokens(5, 2));
  EXPECT_EQ(second.logits(), cold_logits(second.tokens()));
  EXPECT_EQ(engine.evaluated_tokens(), 70 + 5);

  first.truncate(40);
  first.append(some_tokens(9, 3));
  EXPECT_EQ(first.logits(), cold_logits(first.tokens()));
  EXPECT_EQ(second.logits(), cold_logits(second.tokens()));
}

TEST_P(Sequences, RefuseWhatCannotBeEvaluated) {
  Sequence sequence(engine);
  EXPECT_THAT(error_of([&] { sequence.append(some_tokens(321)); }), HasSubstr("context of 320"));
  EXPECT_THAT(error_of([&] { sequence.append(std::vector{101}); }),
              HasSubstr("from 0 to 100, not 101"));
  EXPECT_THAT(error_of([&] { sequence.logits(); }), HasSubstr("1 of 0 tokens"));
  EXPECT_THAT(error_of([&] { Engine(decoder, {.context = 321}); }), HasSubstr("model's 320"));
}

TEST_P(Sequences, GenerationsJoinAtAnyStepAndTakeTurnsWhenPagesRunOut) {
  const auto options = [](uint64_t seed) {
    return GenerationOptions{.sampling = {.seed = seed}, .max_tokens = 90, .logprobs = true};
  };
  std::deque<Sequence> sequences;
  std::deque<Generation> generations;
  int64_t needed = 0;
  for (int i = 0; i < 8; ++i) {
    generations.emplace_back(sequences.emplace_back(engine), some_tokens(3 + 9 * i, i), options(i));
    needed += 3 + 9 * i + 89;
    engine.step();
  }
  engine.run();
  EXPECT_GT(engine.evaluated_tokens(), needed) << "no sequence lost its pages";
  for (int i = 0; i < 8; ++i) {
    const Completion expected = generate_alone(some_tokens(3 + 9 * i, i), options(i));
    EXPECT_EQ(generations[i].completion().tokens, expected.tokens);
    EXPECT_EQ(generations[i].completion().logprobs, expected.logprobs);
  }
}

TEST_P(Sequences, ALaterPromptEvaluatesOnlyWhatIsNew) {
  const GenerationOptions options = {.max_tokens = 10, .logprobs = true};
  Sequence sequence(engine);
  std::vector<Token> prompt = some_tokens(50);
  const Generation first(sequence, prompt, options);
  engine.run();
  prompt.insert(prompt.end(), first.completion().tokens.begin(), first.completion().tokens.end());
  prompt.push_back(7);

  const Generation second(sequence, prompt, options);
  engine.run();
  EXPECT_EQ(second.reused_tokens(), 59);
  EXPECT_EQ(engine.evaluated_tokens(), 50 + 10 + 1 + 9);
  EXPECT_EQ(second.completion().logprobs, generate_alone(prompt, options).logprobs);
}

TEST_P(Sequences, AFailureOrACancellationLeavesTheOthersAlone) {
  const GenerationOptions options = {.max_tokens = 5};
  GenerationOptions failing = options;
  failing.spell = [](Token, bool) -> std::string_view { fail(Fault::argument, "broken"); };
  Sequence sequences[] = {Sequence(engine), Sequence(engine), Sequence(engine)};
  const Generation failed(sequences[0], some_tokens(4), failing);
  Generation cancelled(sequences[1], some_tokens(4), options);
  const Generation good(sequences[2], some_tokens(4), options);
  engine.step();
  cancelled.cancel();
  engine.run();

  EXPECT_EQ(error_of([&] { failed.completion(); }), "broken");
  EXPECT_EQ(cancelled.completion().tokens.size(), 1);
  EXPECT_EQ(cancelled.completion().finish_reason, FinishReason::cancelled);
  EXPECT_EQ(good.completion().tokens, generate_alone(some_tokens(4), options).tokens);
}

}  // namespace
}  // namespace sprat
