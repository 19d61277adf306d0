#pragma once

#include "cli/model_arguments.h"
#include "sprat/generate/drafter.h"

namespace sprat::cli {

/// The arguments that say where guesses at the coming tokens are from.
class SpeculationArguments {
 public:
  std::vector<Option> options();
  bool is_enabled() const { return !disabled_; }

  /// Loads the draft model. Null if none was named.
  std::shared_ptr<Drafter> draft_model(const Tokenizer& tokenizer,
                                       const ModelArguments& model) const;
  /// The model's draft head, or else one for repeated text. Null if a flag rules them out.
  std::shared_ptr<Drafter> own_drafter(const Decoder& decoder, int64_t context,
                                       const EngineOptions& engine) const;

 private:
  std::optional<std::string> draft_;
  bool disabled_ = false;
};

}  // namespace sprat::cli
