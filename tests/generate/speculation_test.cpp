#include <gmock/gmock.h>

#include "sprat/generate/generation.h"
#include "sprat/generate/head_drafter.h"
#include "sprat/generate/model_drafter.h"
#include "sprat/generate/ngram_drafter.h"
#include "support/tiny_decoder.h"

namespace sprat {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Knows the true text, and spoils every seventh token of it.
struct FallibleDrafter final : Drafter {
  std::vector<Token> draft(std::span<const Token> tokens, int64_t most) override {
    std::vector<Token> drafts;
    for (int64_t at = std::ssize(tokens); std::ssize(drafts) < std::min<int64_t>(most, 4); ++at) {
      drafts.push_back(at % 7 == 0 || at >= std::ssize(truth) ? 100 : truth[at]);
    }
    return drafts;
  }

  std::vector<Token> truth;
};

// Each test runs on a plain model and on a hybrid.
class Speculation : public testing::TestWithParam<bool> {
 protected:
  Completion generate(const GenerationOptions& options, int64_t batch = 512) {
    Engine engine(decoder, {.context = 100, .batch = batch});
    Sequence sequence(engine);
    const Generation generation(sequence, prompt, options);
    engine.run();
    EXPECT_EQ(sequence.size(), prompt.size() + generation.completion().tokens.size() - 1);
    evaluated = engine.evaluated_tokens();
    return generation.completion();
  }

  static DecoderSpec spec(int64_t context) {
    return GetParam() ? tiny_hybrid_spec(context) : tiny_spec(context);
  }

  Decoder decoder = tiny_decoder(formats::q8_0, spec(320));
  std::vector<Token> prompt = {5, 6, 7};
  int64_t evaluated = 0;
};

INSTANTIATE_TEST_SUITE_P(, Speculation, testing::Bool());

TEST_P(Speculation, NeverChangesTheOutput) {
  const Sampling sampled = {.repetition_penalty = 1.2, .frequency_penalty = 0.1, .seed = 4};
  for (const Sampling& sampling : {Sampling{.temperature = 0}, sampled}) {
    GenerationOptions options = {.sampling = sampling, .logprobs = true};
    const Completion whole = generate(options);
    const auto fallible = std::make_shared<FallibleDrafter>();
    fallible->truth = prompt;
    fallible->truth.insert(fallible->truth.end(), whole.tokens.begin(), whole.tokens.end());

    for (const bool ends_early : {false, true}) {
      options.drafter = nullptr;
      if (ends_early) options.end_tokens = {whole.tokens[40]};
      const Completion expected = generate(options);
      std::vector<std::shared_ptr<Drafter>> drafters = {
          fallible, std::make_shared<NgramDrafter>(),
          std::make_shared<ModelDrafter>(tiny_decoder(formats::q4_0, spec(50)), EngineOptions())};
      if (GetParam())
        drafters.push_back(std::make_shared<HeadDrafter>(decoder, 100, CacheType::f16));
      for (const auto& drafter : drafters) {
        options.drafter = drafter;
        for (const int64_t batch : {512, 2}) {
          const Completion actual = generate(options, batch);
          EXPECT_EQ(actual.tokens, expected.tokens);
          EXPECT_EQ(actual.logprobs, expected.logprobs);
          EXPECT_EQ(actual.finish_reason, expected.finish_reason);
          if (drafter == fallible && !ends_early) {
            EXPECT_GT(actual.accepted_drafts, 50);
            EXPECT_LT(evaluated, 200) << "a rejected guess cost more than itself";
          }
        }
      }
    }
  }
}

TEST(NgramDrafter, FollowsAPassageFurtherTheLongerItHolds) {
  std::vector<Token> tokens(40);
  for (int i = 0; i < 40; ++i) tokens[i] = i;
  NgramDrafter drafter;
  const auto after = [&](Token token) {
    tokens.push_back(token);
    return drafter.draft(tokens, 100);
  };
  EXPECT_THAT(after(10), IsEmpty());
  EXPECT_THAT(after(11), IsEmpty());
  EXPECT_THAT(after(12), ElementsAre(13));
  for (Token token = 13; token < 25; ++token) after(token);
  EXPECT_THAT(after(25), ElementsAre(26, 27, 28, 29, 30, 31, 32));
  EXPECT_THAT(drafter.draft(tokens, 2), ElementsAre(26, 27));
  EXPECT_THAT(after(99), IsEmpty());
}

TEST(NgramDrafter, GivesUpWhereItsGuessesFail) {
  NgramDrafter drafter;
  std::vector<Token> tokens;
  size_t drafted = 0;
  for (const Token token : Random().indices(3000, 12)) {
    tokens.push_back(token);
    drafted += drafter.draft(tokens, 100).size();
  }
  EXPECT_LT(drafted, 30);
}

}  // namespace
}  // namespace sprat
