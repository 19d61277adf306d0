#include "cli/speculation_arguments.h"

#include <algorithm>

#include "cli/parser.h"
#include "sprat/base/error.h"
#include "sprat/generate/fitting.h"
#include "sprat/generate/head_drafter.h"
#include "sprat/generate/model_drafter.h"
#include "sprat/generate/ngram_drafter.h"

namespace sprat::cli {

std::vector<Option> SpeculationArguments::options() {
  return {
      {"--draft", &draft_, "A smaller model with the same tokenizer, to guess ahead", "MODEL"},
      {"--no-speculate", &disabled_,
       "Do not guess ahead, from repeated text or with the model's draft head"},
  };
}

std::shared_ptr<Drafter> SpeculationArguments::draft_model(const Tokenizer& tokenizer,
                                                           const ModelArguments& model) const {
  if (disabled_ && draft_) throw UsageError("--draft cannot go with --no-speculate");
  if (!draft_) return nullptr;

  const ModelArguments arguments(*draft_, model);
  const Checkpoint checkpoint = arguments.open();
  const Tokenizer own = checkpoint.tokenizer();
  for (Token token = 0; token < std::min(own.size(), tokenizer.size()); ++token) {
    if (own.piece(token) == tokenizer.piece(token) || own.is_special(token)) continue;
    fail(Fault::argument,
         "{} has another vocabulary (from token {} on); draft with a model of the "
         "same series",
         checkpoint.location().name, token);
  }
  EngineOptions engine = model.engine();
  // This model comes first, and on a GPU its cache would take the room of the other's layers.
  if (!engine.context && !model.device().open().is_host()) engine.context = assured_context;
  if (engine.context) {
    engine.context = std::min(*engine.context, describe_decoder(checkpoint.config()).context);
  }
  return std::make_shared<ModelDrafter>(arguments.load(checkpoint, engine), engine);
}

std::shared_ptr<Drafter> SpeculationArguments::own_drafter(const Decoder& decoder, int64_t context,
                                                           const EngineOptions& engine) const {
  if (disabled_ || draft_) return nullptr;
  if (!decoder.spec().draft_layer) return std::make_shared<NgramDrafter>();
  return std::make_shared<HeadDrafter>(decoder, context, engine.cache_type_for(decoder.spec()));
}

}  // namespace sprat::cli
