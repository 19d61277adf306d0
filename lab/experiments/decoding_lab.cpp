#include "lab/core/run.h"
#include "sprat/generate/sampler.h"

namespace sprat::lab::decoding_lab {

constexpr int64_t draws = 1000;

// The share of the draws that each token gets from the sampler that serves sprat's models.
Tensor shares(Sampling sampling, uint64_t seed, const std::vector<Token>& said = {}) {
  const float logits[] = {4.2F, 3.7F, 3, 2, 1, 0};
  sampling.seed = seed;
  Sampler sampler(sampling, said);
  std::vector<float> counts(std::size(logits));
  for (int64_t position = 0; position < draws; ++position)
    ++counts[sampler.sample(logits, position)];
  return tensor(counts) / draws;
}

void perform(Run& run) {
  const double heat = run.number("temperature");
  const Tensor plain = shares({.temperature = heat}, run.seed());
  const Tensor greedy = shares({.temperature = 0}, run.seed());
  const Tensor top_k = shares({.temperature = heat, .top_k = 3}, run.seed());
  const Tensor top_p = shares({.temperature = heat, .top_p = 0.75}, run.seed());
  const Tensor penalised = shares({.repetition_penalty = 2, .temperature = 0}, run.seed(), {0});

  run.show({Heatmap{"The share of 1,000 draws that each token gets",
                    stack({plain, greedy, top_k, top_p, penalised}),
                    "",
                    {"plain", "greedy", "top-k 3", "top-p 0.75", "greedy, 0 penalised"},
                    "logit",
                    {"4.2", "3.7", "3", "2", "1", "0"}}});
  run.find("greedy's share for token 0", greedy[0]);
  run.find("tokens that top-k draws", (top_k > 0).sum());
  run.find("tokens that top-p draws", (top_p > 0).sum());
  run.find("top-p's share past token 1", top_p.slice(0, 2).sum());
  run.find("its lead of token 0 over 1", top_p[0] - top_p[1]);
  run.find("the penalty's share for token 1", penalised[1]);
}

Experiment experiment() {
  return {
      .name = "decoding-lab",
      .topic = "text",
      .question = "How do a sampler's settings change what a model says?",
      .about =
          "Six fixed logits are sampled under five settings. Top-k keeps a number of "
          "tokens, top-p a mass of probability, and a penalty demotes what was said. The evidence "
          "is for a temperature of 1: raise it, and top-p lets more tokens in.",
      .parameters = {{"temperature", "Temperature", Parameter::Kind::number, 1, 0.05, 5}},
      .picture = "distributions",
      .evidence = {equals("greedy's share for token 0", 1), equals("tokens that top-k draws", 3),
                   equals("tokens that top-p draws", 2), equals("top-p's share past token 1", 0),
                   above("its lead of token 0 over 1", 0),
                   equals("the penalty's share for token 1", 1)},
      .is_quick = true,
      .run = perform};
}

}  // namespace sprat::lab::decoding_lab
