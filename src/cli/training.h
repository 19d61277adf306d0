// What `sprat train` and `sprat finetune` share: the flags of a run, and running it.
#pragma once

#include <span>

#include "cli/command.h"
#include "sprat/train/ranks/neighbours.h"
#include "sprat/train/run.h"

namespace sprat::cli {

/// The defaults in which the two commands differ.
struct TrainingDefaults {
  optim::AdamWOptions adamw;
  /// Help's words for what depends on other flags, such as "one epoch".
  std::string steps_help;
  std::string rate_help;
  /// The files that the objective saves.
  std::span<const std::string_view> results;
};

class TrainingArguments {
 public:
  explicit TrainingArguments(TrainingDefaults defaults) : defaults_(std::move(defaults)) {}

  /// --out, which is required, and --steps, --lr, --seed, --resume, --threads and more.
  std::vector<Option> options();

  /// Calls `work`, which under an MPI launcher every rank does. Only the first writes to the
  /// terminal, and reports an error of any. The members below are for `work` to call.
  void on_every_rank(FunctionRef<void()> work);

  /// Applies --threads, and refuses --out as the run would. Call it before any slow work.
  void prepare() const;
  /// On several ranks, refuses a file that not all could read, such as a pipe.
  void expect_regular_files(std::initializer_list<std::optional<std::string>> paths) const;
  /// The batch of all ranks together, for a --batch of so many.
  int64_t whole_batch(int64_t batch) const;
  train::Share share() const { return ranks_.share(); }
  /// How many lower ranks are on this machine.
  int64_t local_rank() const { return machine_.local_rank; }
  int64_t ranks_on_machine() const { return machine_.ranks; }
  int64_t ranks_on(const Device& device) const { return train::ranks_on_device(ranks_, device); }
  /// If there are several ranks, says what each computes on.
  void note_ranks(const Device& device) const;

  const std::string& out() const { return *out_; }
  /// What --steps or --epochs asks for, or else `usual`.
  int64_t steps(double per_epoch, int64_t usual) const;
  /// Whether --valid-every asks for validations between the first and the last.
  bool validates_often() const { return validate_every_ > 0; }
  /// The objective must put it in its identity.
  int64_t seed() const { return seed_.value_or(0); }

  /// For a run of `steps`. The others are defaults that a command can choose only once it has read
  /// its data.
  train::RunOptions run_options(int64_t steps, int64_t validate_every, double rate) const;

 private:
  train::Start start() const;

  TrainingDefaults defaults_;
  train::Ranks ranks_;
  train::MachineShare machine_;
  std::optional<std::string> out_;
  std::optional<int64_t> steps_;
  std::optional<double> epochs_;
  std::optional<double> rate_;
  std::optional<std::string> schedule_;
  std::optional<int64_t> warm_up_;
  std::optional<double> weight_decay_;
  std::optional<double> clip_;
  std::optional<int64_t> seed_;
  std::optional<int64_t> save_every_;
  std::optional<int64_t> validate_every_;
  std::optional<int64_t> threads_;
  bool resume_ = false;
  bool overwrite_ = false;
};

/// Shows the run's progress, and prints a line with its result. At Ctrl-C, and under an MPI
/// launcher at SIGTERM, it saves a checkpoint, says how to go on and ends the program, so it
/// returns only from a finished run.
train::History run_training(train::Objective& objective, const train::RunOptions& options);

}  // namespace sprat::cli
