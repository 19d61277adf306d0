#pragma once

#include "cli/model_arguments.h"
#include "sprat/generate/drafter.h"

namespace sprat::cli {

/// The arguments that say where guesses at the coming tokens are from.
class SpeculationArguments {
 public:
  std::vector<Option> options();
  bool is_enabled() const { return !disabled_; }

  /// Loads the draft model, if one was named. Null if there is to be no speculation.
  std::shared_ptr<Drafter> drafter(const Tokenizer& tokenizer, const ModelArguments& model) const;
  /// The model's own draft head, if it has one and no flag rules it out. Otherwise null.
  std::shared_ptr<Drafter> own_drafter(const Decoder& decoder, int64_t context,
                                       const EngineOptions& engine) const;

 private:
  std::optional<std::string> draft_;
  bool disabled_ = false;
};

}  // namespace sprat::cli
