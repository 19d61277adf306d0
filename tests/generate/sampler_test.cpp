#include "sprat/generate/sampler.h"

#include <gmock/gmock.h>

#include <cmath>

#include "support/errors.h"

namespace sprat {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

const std::vector<float> logits = {std::log(0.1F), std::log(0.4F), std::log(0.2F), std::log(0.3F)};

std::vector<Token> kept(const Sampling& sampling) {
  std::vector<Token> tokens;
  for (const Candidate& entry : Sampler(sampling, {}).candidates(logits))
    tokens.push_back(entry.token);
  return tokens;
}

TEST(Sampler, FiltersKeepTheLikeliest) {
  EXPECT_THAT(kept({.temperature = 0}), ElementsAre(1));
  EXPECT_THAT(kept({.top_k = 2}), ElementsAre(1, 3));
  EXPECT_THAT(kept({.top_k = 99}), UnorderedElementsAre(0, 1, 2, 3));
  EXPECT_THAT(kept({.top_p = 0.75}), ElementsAre(1, 3, 2));
  EXPECT_THAT(kept({.top_p = 0}), ElementsAre(1));
  EXPECT_THAT(kept({.min_p = 0.6}), UnorderedElementsAre(1, 3));
  EXPECT_THAT(kept({.top_k = 2, .top_p = 0.55}), ElementsAre(1));  // 0.4 is 57% of what is left
  EXPECT_THAT(kept({.temperature = 1e-30}), ElementsAre(1));
}

TEST(Sampler, ATemperatureThatComesLastOnlyWeighsWhatIsKept) {
  Sampling sampling = {.temperature = 0.5, .top_p = 0.75};
  EXPECT_THAT(kept(sampling), ElementsAre(1, 3));
  sampling.temperature_last = true;
  EXPECT_THAT(kept(sampling), ElementsAre(1, 3, 2));
  EXPECT_NEAR(Sampler(sampling, {}).candidates(logits).back().weight, 0.25, 1e-6);
}

TEST(Sampler, TiesGoToTheLowerId) {
  EXPECT_EQ(Sampler({.temperature = 0}, {}).sample(std::vector<float>{1, 3, 3}, 0), 1);
}

TEST(Sampler, DrawsInProportion) {
  constexpr int draws = 40000;
  Sampler sampler({.temperature = 0.5, .seed = 7}, {});
  std::vector<double> shares(4);
  for (int position = 0; position < draws; ++position)
    shares[sampler.sample(logits, position)] += 1.0 / draws;
  EXPECT_THAT(shares, testing::Pointwise(testing::DoubleNear(0.01),
                                         {1 / 30.0, 16 / 30.0, 4 / 30.0, 9 / 30.0}));
}

TEST(Sampler, OnlyTheRepetitionPenaltySeesThePrompt) {
  const std::vector<Token> prompt = {0, 1};
  Sampler sampler({.repetition_penalty = 2, .presence_penalty = 0.5, .frequency_penalty = 0.25},
                  prompt);
  sampler.accept(2);
  sampler.accept(2);
  std::vector<double> changed;
  for (const Candidate& entry : sampler.candidates(std::vector<float>{2, -1, 4, 3})) {
    changed.push_back(std::log(entry.weight) + 3);
  }
  EXPECT_THAT(changed, testing::Pointwise(testing::DoubleNear(1e-6), {1.0, -2.0, 1.0, 3.0}));
}

TEST(Sampler, ReportsLogitsThatAreNotFinite) {
  for (const float bad : {NAN, INFINITY, -INFINITY}) {
    for (const double temperature : {0, 1}) {
      Sampler sampler({.temperature = temperature}, {});
      EXPECT_THAT(error_of([&] { sampler.sample(std::vector<float>{1, bad, 0}, 0); }),
                  HasSubstr("gave a logit of"));
    }
  }
  EXPECT_THAT(error_of([] { Sampler({.top_p = NAN}, {}); }), HasSubstr("top_p must be"));
}

TEST(Sampling, FollowsTheModelsOwnSettings) {
  const auto settings = [](std::string_view text) {
    return default_sampling(Json::parse(text, "g"));
  };
  EXPECT_EQ(settings("{}").temperature, 0.8);
  EXPECT_EQ(settings(R"({"do_sample": false, "temperature": 0.6})").temperature, 0);
  const Sampling llama = settings(R"({"do_sample": true, "temperature": 0.6, "top_p": 0.9})");
  EXPECT_EQ(std::tuple(llama.temperature, llama.top_k, llama.top_p), std::tuple(0.6, 50, 0.9));
}

}  // namespace
}  // namespace sprat
