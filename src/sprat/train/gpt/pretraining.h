#pragma once

#include "sprat/train/gpt/corpus.h"
#include "sprat/train/gpt/model.h"
#include "sprat/train/objective.h"
#include "sprat/train/ranks/share.h"

namespace sprat::train {

struct PretrainingOptions {
  GptShape shape;  ///< its vocabulary is taken from the corpus
  int64_t batch;   ///< windows of the context's length in each step, over all ranks
  Share share;
  Device* device;
  int64_t ranks_on_device = 1;  ///< which divide its memory
  uint64_t seed = 0;
  DType saved_type = DType::f32;
};

/// Teaches a new GPT to predict the next token of a corpus.
class Pretraining final : public Objective {
 public:
  /// Throws if the corpus is too short, or the model too large for the memory.
  Pretraining(Corpus corpus, const PretrainingOptions& options);

  std::vector<NamedParameter> parameters() const override;
  Gradients differentiate(int64_t step) override;
  /// Over all that is held out, in windows that follow one another.
  std::optional<double> validation_loss() override;
  void save(const std::filesystem::path& folder) const override;
  Identity identity() const override;
  std::map<std::string, double> facts() const override;

  const Corpus& corpus() const { return corpus_; }
  int64_t tokens_per_step() const { return options_.batch * options_.shape.context; }

 private:
  /// This rank's part of the mean loss of the windows. Undefined if it has none of them.
  Tensor loss_of(std::span<const Token> text, std::span<const int64_t> starts,
                 int64_t length) const;

  Corpus corpus_;
  PretrainingOptions options_;
  Gpt model_;
};

}  // namespace sprat::train
