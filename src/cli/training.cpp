#include "cli/training.h"

#include <algorithm>
#include <cmath>
#include <csignal>

#include "cli/interrupt.h"
#include "cli/model_arguments.h"
#include "cli/parser.h"
#include "cli/terminal.h"
#include "cli/training_display.h"
#include "sprat/base/error.h"
#include "sprat/base/thread_pool.h"
#include "sprat/train/agreement.h"

namespace sprat::cli {
namespace {

constexpr auto usual_decay = optim::Schedule::Decay::cosine;
constexpr double usual_clip = 1;
// The share of the steps that warm up, and of the rate that is left at the last step.
constexpr double warm_up_share = 0.05;
constexpr double final_share = 0.1;

volatile std::sig_atomic_t asked_to_end = 0;

// While one exists, SIGTERM only sets `asked_to_end`.
class TerminationGuard {
 public:
  TerminationGuard() : previous_(std::signal(SIGTERM, [](int) { asked_to_end = 1; })) {}
  TerminationGuard(const TerminationGuard&) = delete;
  TerminationGuard& operator=(const TerminationGuard&) = delete;
  ~TerminationGuard() { std::signal(SIGTERM, previous_); }

 private:
  void (*previous_)(int);
};

}  // namespace

std::vector<Option> TrainingArguments::options() {
  const TrainingDefaults& usual = defaults_;
  return {
      {.names = "--out",
       .target = &out_,
       .help = "The folder for the result, a checkpoint, loss.svg and summary.json",
       .value_name = "DIR",
       .required = true},
      {"--steps", &steps_, formatted("How many updates to make (default: {})", usual.steps_help),
       "N", 1},
      {"--epochs", &epochs_, "Passes over the data, instead of --steps", "N", 0, 1e6},
      {"--lr", &rate_, formatted("The highest learning rate (default: {})", usual.rate_help), "X",
       0, 1e38},
      {.names = "--schedule",
       .target = &schedule_,
       .help = formatted("How the rate falls after the warm-up (default: {})",
                         train::decay_names[static_cast<size_t>(usual_decay)]),
       .choices = {train::decay_names.begin(), train::decay_names.end()}},
      {"--warmup", &warm_up_,
       formatted("Steps over which the rate rises (default: {:g}% of them)", 100 * warm_up_share),
       "N"},
      {"--weight-decay", &weight_decay_,
       formatted("AdamW's weight decay (default: {})", usual.adamw.weight_decay), "X"},
      {"--clip", &clip_,
       formatted("The largest norm of the gradient, or 0 for any (default: {})", usual_clip), "X"},
      {"--seed", &seed_, "Decides the first weights and the order of the data (default: 0)", "N", 0,
       UINT32_MAX},
      {"--valid-every", &validate_every_,
       "Steps between validations, or 0 for only before and after", "N"},
      {"--save-every", &save_every_,
       "Steps between checkpoints (default: about ten seconds' worth)", "N", 1},
      {"--resume", &resume_, "Continue from the checkpoint in DIR, if it has one"},
      {"--overwrite", &overwrite_, "Start afresh although DIR holds an earlier run or its result"},
      threads_option(&threads_)};
}

train::Start TrainingArguments::start() const {
  if (resume_ && overwrite_) throw UsageError("give either --resume or --overwrite, not both");
  return resume_      ? train::Start::resume
         : overwrite_ ? train::Start::overwrite
                      : train::Start::fresh;
}

void TrainingArguments::on_every_rank(FunctionRef<void()> work) {
  ranks_ = train::Ranks(train::join_mpi_job());
  if (!ranks_.is_first()) fall_silent();
  ranks_.together([&] {
    if (epochs_ && steps_) throw UsageError("give --steps or --epochs, not both");
    if (epochs_ == 0) throw UsageError("--epochs should be above 0");
    if (ranks_.count() > 1) {
      machine_ = train::share_of_machine(ranks_);
      threads_ = threads_.value_or(std::min(machine_.cores, max_threads));
    }
    work();
  });
}

void TrainingArguments::expect_regular_files(
    std::initializer_list<std::optional<std::string>> paths) const {
  if (ranks_.count() == 1) return;
  for (const std::optional<std::string>& path : paths) {
    std::error_code left_to_the_reader;
    if (!path || !std::filesystem::is_other(*path, left_to_the_reader)) continue;
    fail(Fault::argument,
         "{} is not a regular file, and each of the {} ranks must read all of it; save it to one",
         *path, ranks_.count());
  }
}

int64_t TrainingArguments::whole_batch(int64_t batch) const {
  const int64_t whole = train::whole_batch(ranks_, batch, *out_, start());
  if (whole != batch * ranks_.count()) {
    note(formatted("The run began on another number of ranks, and keeps its batch of {} in all",
                   whole));
  }
  return whole;
}

void TrainingArguments::note_ranks(const Device& device) const {
  if (ranks_.count() == 1) return;
  std::map<std::string, int64_t> counts;
  for (const std::string& each : ranks_.gather(describe_device(device))) ++counts[each];
  std::vector<std::string> groups;
  groups.reserve(counts.size());
  for (const auto& [each, count] : counts) groups.push_back(formatted("{} on {}", count, each));
  note(formatted("{} ranks share each batch: {}", ranks_.count(), join(groups, "; ")));
}

void TrainingArguments::prepare() const {
  if (!out_) throw UsageError("--out is required");
  use_threads(threads_);
  if (!ranks_.is_first()) return;
  // First, since neither flag that the next refusal advises would help with these.
  std::error_code absent;
  if (!resume_ || !std::filesystem::exists(train::RunFolder::checkpoint_in(*out_), absent)) {
    train::RunFolder::expect_no_leftovers(*out_, defaults_.results);
  }
  train::RunFolder::check(*out_, start());
}

int64_t TrainingArguments::steps(double per_epoch, int64_t usual) const {
  if (!epochs_) return steps_.value_or(usual);
  return std::max<int64_t>(1, std::llround(*epochs_ * per_epoch));
}

train::RunOptions TrainingArguments::run_options(int64_t steps, int64_t validate_every,
                                                 double rate) const {
  train::RunOptions options = {.out = *out_,
                               .start = start(),
                               .adamw = defaults_.adamw,
                               .clip = clip_.value_or(usual_clip),
                               .save_every = save_every_.value_or(0),
                               .validate_every = validate_every_.value_or(validate_every),
                               .ranks = ranks_};
  if (weight_decay_) options.adamw.weight_decay = *weight_decay_;

  optim::Schedule& schedule = options.schedule;
  schedule.total_steps = steps;
  schedule.peak = rate_.value_or(rate);
  schedule.floor = schedule.peak * final_share;
  schedule.warmup_steps = warm_up_.value_or(
      static_cast<int64_t>(warm_up_share * static_cast<double>(schedule.total_steps)));
  if (schedule.warmup_steps >= schedule.total_steps) {
    note(formatted(
        "The rate will never reach --lr, since --warmup is {} and the run ends at step {}",
        schedule.warmup_steps, schedule.total_steps));
  }
  schedule.decay = usual_decay;
  if (schedule_) {
    const auto* named = std::ranges::find(train::decay_names, *schedule_);
    schedule.decay = static_cast<optim::Schedule::Decay>(named - train::decay_names.begin());
  }
  return options;
}

train::History run_training(train::Objective& objective, const train::RunOptions& options) {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on file sizes is reported, as a full disk is
  std::signal(SIGPIPE, SIG_IGN);  // a log that nobody reads any more is no reason to stop
  const bool is_launched = train::is_under_mpi_launcher();
  const int64_t total = options.schedule.total_steps;
  train::History history;
  {
    const InterruptGuard interrupt(InterruptGuard::During::work);
    // It is how Open MPI passes on Ctrl-C, and how a scheduler warns that time is up.
    std::optional<TerminationGuard> termination;
    if (is_launched) termination.emplace();
    TrainingDisplay display(total);
    history = train::run(objective, options, [&](train::RunEvent event, const train::History& now) {
      display.show(event, now);
      return !interrupt.raised() && asked_to_end == 0;
    });
  }
  const std::string out = options.out.string();
  if (history.steps() < total) {
    note(formatted("stopped after step {} of {}, which is saved in {}; to go on, {}",
                   history.steps(), total, out,
                   options.start == train::Start::overwrite
                       ? "repeat the command with --resume in place of --overwrite"
                       : "repeat the command with --resume"));
    if (!is_launched) std::raise(SIGINT);  // a rank that died would take the others with it
    fail(Fault::argument, "interrupted");
  }
  const auto before = history.valid_loss_at(0);
  const auto after = history.valid_loss_at(total);
  print(formatted("{}: {} in {} at {:.0f} tokens/s; {}\n", printable(out), counted(total, "step"),
                  clock_time_text(history.seconds), history.tokens_per_second(),
                  before && after ? formatted("validation loss {:.4f} to {:.4f}", *before, *after)
                                  : formatted("training loss {:.4f}", history.recent_loss())));
  return history;
}

}  // namespace sprat::cli
