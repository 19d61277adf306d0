#include "sprat/train/fine_tuning.h"

#include <random>

#include "sprat/base/digest.h"
#include "sprat/base/sizes.h"
#include "sprat/base/strings.h"
#include "sprat/models/adapter_writer.h"
#include "sprat/train/row_loss.h"

namespace sprat::train {
namespace {

std::string digest_of(const std::vector<Row>& rows) {
  std::string facts;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.tokens.size(); ++i) {
      facts += formatted("{}{}", row.learned[i] ? '+' : '-', row.tokens[i]);
    }
    facts = digest(facts);
  }
  return facts;
}

// The start of each tensor tells two models apart, wherever their files have been moved to.
std::string digest_of(const Checkpoint& checkpoint, const WeightSummary& weights) {
  std::string facts;
  for (const StoredTensor& tensor : checkpoint.tensors()) {
    facts.append(reinterpret_cast<const char*>(tensor.bytes.data()),
                 std::min<size_t>(tensor.bytes.size(), 1024));
  }
  for (const auto& [format, bytes] : weights.formats) facts += formatted("{} {}", format, bytes);
  return digest(facts);
}

}  // namespace

FineTuning::FineTuning(const Checkpoint& checkpoint, std::vector<Row> rows, std::vector<Row> valid,
                       FineTuningOptions options)
    : checkpoint_(checkpoint),
      rows_(std::move(rows)),
      valid_(std::move(valid)),
      options_(std::move(options)),
      model_(load()),
      recomputes_(options_.recomputes.value_or(is_memory_short())) {}

LoadedDecoder FineTuning::load() {
  LoadOptions loading = options_.loading;
  loading.new_adapter = [&](const StoredWeights& dry_run) {
    saved_bytes_per_token_ = saved_bytes_per_token(dry_run);
    return new_adapter(dry_run, find_family(checkpoint_.config()), options_.lora);
  };
  return checkpoint_.load_decoder(options_.mix, loading);
}

int64_t FineTuning::steps_per_epoch() const {
  return ceil_div(std::ssize(rows_), options_.rows_per_step);
}

// Half is left for the gradients, the logits, what the pool holds idle, and other programs.
bool FineTuning::is_memory_short() const {
  const Device& device = model_.decoder.input_device();
  int64_t tokens = piece_tokens(device);
  for (const Row& row : rows_) tokens = std::max<int64_t>(tokens, std::ssize(row.tokens));
  // Ranks may decide differently, since recomputing changes no bit and exchanges nothing.
  const int64_t ranks = device.is_host() ? options_.ranks_on_machine : options_.ranks_on_card;
  return tokens * saved_bytes_per_token_ > device.free_bytes() / ranks / 2;
}

RowList FineTuning::rows_of_step(int64_t step) {
  if (const int64_t epoch = step / steps_per_epoch(); epoch != ordered_epoch_) {
    // std::shuffle would differ between standard libraries.
    std::seed_seq seeds = {options_.lora.seed, options_.lora.seed >> 32, uint64_t(epoch)};
    std::mt19937_64 engine(seeds);
    order_ = all_of(rows_);
    for (size_t i = order_.size(); i > 1; --i) std::swap(order_[i - 1], order_[engine() % i]);
    ordered_epoch_ = epoch;
  }
  const int64_t first = step % steps_per_epoch() * options_.rows_per_step;
  return {order_.begin() + first,
          order_.begin() + std::min<int64_t>(first + options_.rows_per_step, std::ssize(order_))};
}

std::vector<NamedParameter> FineTuning::parameters() const {
  const Adapter& adapter = model_.adapters.front();
  std::vector<NamedParameter> all;
  for (const auto& [path, target] : adapter.targets()) {
    for (int index = 0; const Tensor& tensor : adapter.tensors(path)) {
      all.push_back({index == 0 ? path + ".a" : formatted("{}.b{}", path, index), tensor});
      ++index;
    }
  }
  return all;
}

Gradients FineTuning::differentiate(int64_t step) {
  const RowList rows = rows_of_step(step);
  const std::vector<NamedParameter> all = parameters();
  Tape tape;
  for (const NamedParameter& parameter : all) tape.watch(parameter.value);
  Gradients gradients = {loss_of_rows(model_.decoder, rows, recomputes_, options_.share),
                         input_tokens(rows)};
  for (const NamedParameter& parameter : all) {
    gradients.each.push_back(tape.gradient(parameter.value));
  }
  return gradients;
}

std::optional<double> FineTuning::validation_loss() {
  if (valid_.empty()) return std::nullopt;
  return loss_of_rows(model_.decoder, all_of(valid_), false, options_.share);
}

void FineTuning::save(const std::filesystem::path& folder) const {
  write_adapter(folder, model_.adapters.front(), options_.lora.alpha, checkpoint_);
}

Identity FineTuning::identity() const {
  const LoraOptions& lora = options_.lora;
  return {{"the model, or its --quant,", digest_of(checkpoint_, model_.weights)},
          {"the training data, or how it is read,", digest_of(rows_)},
          {"the validation data", digest_of(valid_)},
          {"--rank", std::to_string(lora.rank)},
          {"--alpha", formatted("{}", lora.alpha)},
          {"--targets", lora.targets.empty() ? "all" : join(lora.targets, ",")},
          {"--batch", std::to_string(options_.rows_per_step)},
          {"--seed", std::to_string(lora.seed)}};
}

std::map<std::string, double> FineTuning::facts() const {
  return {{"rows", rows_.size()}, {"valid_rows", valid_.size()}, {"rank", options_.lora.rank}};
}

}  // namespace sprat::train
