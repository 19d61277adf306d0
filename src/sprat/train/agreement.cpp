#include "sprat/train/agreement.h"

#include "sprat/base/error.h"
#include "sprat/base/folders.h"

namespace sprat::train {

int64_t whole_batch(const Ranks& ranks, int64_t batch, const std::filesystem::path& out,
                    Start start) {
  const std::string path = RunFolder::checkpoint_in(out);
  std::vector<SavedBatch> saved;
  if (ranks.is_first() && start == Start::resume && size_of_file(path)) {
    saved.push_back(batch_in_checkpoint(path));
  }
  ranks.copy_from_first(saved);
  const int64_t asked = batch * ranks.count();
  if (saved.empty()) return asked;
  const auto [whole, first_ranks] = saved.front();
  if (whole == asked || whole == batch * first_ranks) return whole;
  if (ranks.count() == 1 && first_ranks == 1) return asked;  // the run refuses it, as any change
  fail(Fault::argument,
       "cannot resume from {}: its batch is {} over all ranks, and would now be {}; give --batch "
       "{} as at first, which suits any number of ranks",
       path, whole, asked, whole / first_ranks);
}

void expect_one_identity(const Ranks& ranks, const Identity& identity) {
  const std::vector<std::string> texts = ranks.gather(identity_json(identity));
  const auto of_rank = [&](size_t rank) {
    return identity_from(Json::parse(texts[rank], formatted("the settings of rank {}", rank)));
  };
  for (size_t rank = 1; rank < texts.size(); ++rank) {
    if (texts[rank] == texts[0]) continue;
    std::vector<std::string> changes;
    for (const Difference& each : differences(of_rank(0), of_rank(rank))) {
      changes.push_back(each.is_flag()
                            ? formatted("{} ({} and {})", each.name, each.first, each.second)
                            : each.name);
    }
    fail(Fault::argument,
         "ranks 0 and {} differ in {}; give them the same command and files, or set SPRAT_MPI=0 "
         "for each to train alone",
         rank, join(changes, " and in "));
  }
}

void start_from_first(const Ranks& ranks, const RunTensors& tensors, History& history) {
  for (const auto& [name, tensor] : tensors) ranks.copy_from_first(tensor);
  ranks.copy_from_first(history.losses);
  struct Validation {
    int64_t steps;
    double loss;
  };
  std::vector<Validation> validations;
  validations.reserve(history.valid_losses.size());
  for (const auto& [steps, loss] : history.valid_losses) validations.push_back({steps, loss});
  ranks.copy_from_first(validations);
  for (const auto& [steps, loss] : validations) history.valid_losses[steps] = loss;
}

}  // namespace sprat::train
