#pragma once

#include "cli/command.h"
#include "sprat/generate/generation.h"
#include "sprat/models/checkpoint.h"

namespace sprat::cli {

/// The arguments that say how to sample and when to stop.
class GenerationArguments {
 public:
  std::vector<Option> options();

  /// The model's own settings, with these arguments over them. A seed is drawn if none was given.
  GenerationOptions resolve(const Checkpoint& checkpoint, const Tokenizer& tokenizer) const;

 private:
  std::optional<int64_t> max_tokens_;
  std::optional<double> temperature_;
  std::optional<int64_t> top_k_;
  std::optional<double> top_p_;
  std::optional<double> min_p_;
  std::optional<double> repetition_penalty_;
  std::optional<double> presence_penalty_;
  std::optional<double> frequency_penalty_;
  std::optional<int64_t> seed_;
  std::vector<std::string> stops_;
  bool ignore_eos_ = false;
};

}  // namespace sprat::cli
