#include "cli/generation_arguments.h"

#include <random>

namespace sprat::cli {

std::vector<Option> GenerationArguments::options() {
  return {
      {"-n,--max-tokens", &max_tokens_, "Stop after this many tokens (default: a full context)",
       "N"},
      {"--stop", &stops_, "Stop before this text; may be given several times", "TEXT"},
      {"--ignore-eos", &ignore_eos_, "Go on past the model's end tokens"},
      {"--temperature", &temperature_, "0 always takes the likeliest token", "X", 0, 100},
      {"--top-k", &top_k_, "Keep the N likeliest tokens; 0 keeps all", "N"},
      {"--top-p", &top_p_, "Keep the fewest tokens whose probabilities add up to X", "X", 0, 1},
      {"--min-p", &min_p_, "Keep tokens at least X times as likely as the likeliest", "X", 0, 1},
      {"--repetition-penalty", &repetition_penalty_,
       "Above 1, discourages tokens of the prompt and the output", "X", 0.01, 100},
      {"--presence-penalty", &presence_penalty_, "Taken from the logit of any token already output",
       "X", -100, 100},
      {"--frequency-penalty", &frequency_penalty_, "The same, for each time that it was output",
       "X", -100, 100},
      {"--seed", &seed_, "The same seed gives the same output (default: random)", "N", 0, 1e18},
  };
}

GenerationOptions GenerationArguments::resolve(const Checkpoint& checkpoint,
                                               const Tokenizer& tokenizer) const {
  Sampling sampling = default_sampling(checkpoint.generation_config());
  sampling.temperature = temperature_.value_or(sampling.temperature);
  sampling.top_k = top_k_.value_or(sampling.top_k);
  sampling.top_p = top_p_.value_or(sampling.top_p);
  sampling.min_p = min_p_.value_or(sampling.min_p);
  sampling.repetition_penalty = repetition_penalty_.value_or(sampling.repetition_penalty);
  sampling.presence_penalty = presence_penalty_.value_or(sampling.presence_penalty);
  sampling.frequency_penalty = frequency_penalty_.value_or(sampling.frequency_penalty);
  sampling.seed = seed_ ? *seed_ : std::random_device()();
  sampling.check();

  return {
      .sampling = sampling,
      .max_tokens = max_tokens_,
      .end_tokens = ignore_eos_ ? std::vector<Token>() : checkpoint.end_tokens(tokenizer),
      .stops = stops_,
  };
}

}  // namespace sprat::cli
