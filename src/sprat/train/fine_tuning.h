#pragma once

#include "sprat/models/checkpoint.h"
#include "sprat/train/data/dataset.h"
#include "sprat/train/new_adapter.h"
#include "sprat/train/objective.h"
#include "sprat/train/ranks/share.h"

namespace sprat::train {

struct FineTuningOptions {
  /// As for Checkpoint::load_decoder().
  const Mix* mix = nullptr;
  LoadOptions loading;
  /// Its seed also orders the rows.
  LoraOptions lora;
  /// Over all ranks.
  int64_t rows_per_step = 4;
  Share share;
  /// How many ranks divide the host's memory, and a card's if the model comes to lie on one.
  int64_t ranks_on_machine = 1;
  int64_t ranks_on_card = 1;
  /// Whether layers are computed twice, to save memory. By default, if memory is short.
  std::optional<bool> recomputes;
};

/// Teaches a new adapter some rows, in a new order on each pass.
class FineTuning final : public Objective {
 public:
  /// Loads the model, which must come to lie on one device. The checkpoint must outlive this, and
  /// `valid` may be empty.
  FineTuning(const Checkpoint& checkpoint, std::vector<Row> rows, std::vector<Row> valid,
             FineTuningOptions options);

  const LoadedDecoder& model() const { return model_; }

  /// The last step of a pass takes the rows that are left.
  int64_t steps_per_epoch() const;
  bool recomputes() const { return recomputes_; }

  std::vector<NamedParameter> parameters() const override;
  Gradients differentiate(int64_t step) override;
  std::optional<double> validation_loss() override;
  void save(const std::filesystem::path& folder) const override;
  Identity identity() const override;
  std::map<std::string, double> facts() const override;

 private:
  LoadedDecoder load();
  bool is_memory_short() const;
  std::vector<const Row*> rows_of_step(int64_t step);

  const Checkpoint& checkpoint_;
  std::vector<Row> rows_;
  std::vector<Row> valid_;
  FineTuningOptions options_;
  int64_t saved_bytes_per_token_ = 0;
  LoadedDecoder model_;
  bool recomputes_;
  int64_t ordered_epoch_ = -1;
  std::vector<const Row*> order_;
};

}  // namespace sprat::train
