#include "sprat/train/run.h"

#include <algorithm>
#include <cmath>

#include "sprat/api/clipping.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/atomic_file.h"
#include "sprat/base/error.h"
#include "sprat/base/folders.h"
#include "sprat/base/stopwatch.h"
#include "sprat/sprat.h"
#include "sprat/tensor/device.h"
#include "sprat/train/agreement.h"
#include "sprat/train/checkpoint_file.h"
#include "sprat/train/loss_curve.h"
#include "sprat/train/summary.h"

namespace sprat::train {
namespace {

constexpr double least_seconds_between_checkpoints = 10;
constexpr double time_per_checkpoint_time = 50;

Identity identity_of(const Objective& objective, const RunOptions& options) {
  const optim::Schedule& schedule = options.schedule;
  const optim::AdamWOptions& adamw = options.adamw;
  Identity identity = objective.identity();
  identity["--lr"] = formatted("{}", schedule.peak);
  identity["--warmup"] = formatted("{}", schedule.warmup_steps);
  identity["--clip"] = formatted("{}", options.clip);
  identity["--weight-decay"] = formatted("{}", adamw.weight_decay);
  identity["--schedule"] = decay_names[static_cast<size_t>(schedule.decay)];
  identity["the optimiser"] = formatted("AdamW {} {} {}", adamw.beta1, adamw.beta2, adamw.eps);
  if (schedule.decay != optim::Schedule::Decay::constant) {
    identity["--steps"] = formatted("{}", schedule.total_steps);
    // As a share, so that another --lr is not reported twice.
    const double share = schedule.peak > 0 ? schedule.floor / schedule.peak : 0;
    identity["the last step's share of --lr"] = formatted("{:.6g}", share);
  }
  return identity;
}

// Ranks must also take the same steps, and validate after the same ones, with the same code.
// Only the first uses --out, but one that names another was meant to be a run of its own.
Identity plan_of(Identity identity, const RunOptions& options) {
  identity["--out"] = options.out.string();
  identity["--steps"] = formatted("{}", options.schedule.total_steps);
  identity["--valid-every"] = formatted("{}", options.validate_every);
  identity["the version of sprat"] = version();
  return identity;
}

void expect_finite_loss(std::string_view name, double loss) {
  if (!std::isfinite(loss))
    fail(Fault::numeric, "the {} is {}", name, std::isnan(loss) ? "NaN" : "infinite");
}

class Run {
 public:
  Run(Objective& objective, const RunOptions& options, RunWatcher watcher)
      : objective_(objective),
        options_(options),
        watcher_(watcher),
        ranks_(options.ranks),
        identity_(identity_of(objective, options)),
        parameters_(objective.parameters()) {
    expect_one_identity(ranks_, plan_of(identity_, options));
    if (ranks_.is_first()) folder_.emplace(options.out, options.start);
    for (const NamedParameter& parameter : parameters_) {
      optim::AdamWOptions adamw = options.adamw;
      if (!parameter.decays) adamw.weight_decay = 0;
      const auto& moments =
          optimisers_.emplace_back(std::vector{parameter.value}, adamw).state().moments;
      if (!tensors_.emplace("parameter." + parameter.name, parameter.value).second) {
        fail(Fault::argument, "two parameters are named {}", parameter.name);
      }
      tensors_["mean." + parameter.name] = moments[0];
      tensors_["square." + parameter.name] = moments[1];
    }
    history_.first_ranks = ranks_.count();
    if (folder_ && options.start == Start::resume && size_of_file(folder_->checkpoint())) restore();
    start_from_first(ranks_, tensors_, history_);
    for (optim::AdamW& optimiser : optimisers_) optimiser.state().steps = history_.steps();
  }

  History to_the_end() {
    try {
      tell(RunEvent::started);
      train();
      if (folder_) save_all();
      ranks_.all(true);  // a signal could kill a rank that had left, and with it the one that saves
    } catch (const Error& error) {
      explain(error);
    } catch (const FailureElsewhere& failure) {
      if (!has_kept_work()) throw;
      throw FailureElsewhere(with_kept_step(failure.what(), "put that right"));
    }
    return history_;
  }

 private:
  int64_t total() const { return options_.schedule.total_steps; }

  void restore() {
    history_ = read_checkpoint(folder_->checkpoint(), tensors_, identity_);
    if (history_.steps() > total()) {
      fail(Fault::argument, "{} has done {} steps already, which is more than the {} asked for",
           options_.out.string(), history_.steps(), total());
    }
    saved_steps_ = history_.steps();
  }

  void tell(RunEvent event) { going_ = watcher_(event, history_) && going_; }

  void train() {
    if (history_.steps() == 0) validate();
    while (history_.steps() < total() && step()) {
      const int64_t every = options_.validate_every;
      // Even when stopping, since a resumed run would not come back to it.
      if (every > 0 && history_.steps() % every == 0) validate();
    }
    // Finite parameters can still overflow in the model, which only running it shows.
    if (history_.steps() == total() && !validate() && total() > 0) {
      expect_finite_loss("loss", ranks_.sum(objective_.differentiate(total() - 1).loss));
    }
  }

  // Returns whether there is a validation loss for the parameters as they are.
  bool validate() {
    if (history_.valid_loss_at(history_.steps())) return true;
    tell(RunEvent::validating);
    const std::optional<double> part = objective_.validation_loss();
    if (!part) return false;
    const double loss = ranks_.sum(*part);
    expect_finite_loss("validation loss", loss);
    history_.valid_losses[history_.steps()] = loss;
    tell(RunEvent::validated);
    return true;
  }

  // Returns false, with nothing done, if any rank was told to stop.
  bool step() {
    const int64_t number = history_.steps();
    const Stopwatch differentiating;
    if (!ranks_.all(going_)) return false;
    Gradients gradients = objective_.differentiate(number);
    gradients.loss = ranks_.sum(gradients.loss);
    expect_finite_loss("loss", gradients.loss);
    if (gradients.each.size() != parameters_.size()) {
      fail(Fault::argument, "expected {} gradients, not {}", parameters_.size(),
           gradients.each.size());
    }
    ranks_.sum(gradients.each);
    optim::clip_gradient_norm(gradients.each, options_.clip > 0 ? options_.clip : INFINITY);
    const double seconds = differentiating.seconds();

    // Here, between gradient and update, the parameters are known to give a finite loss.
    if (folder_ && checkpoint_is_due()) checkpoint();

    const Stopwatch updating;
    for (size_t i = 0; i < optimisers_.size(); ++i) {
      optimisers_[i].step(std::span(gradients.each).subspan(i, 1), options_.schedule.rate(number));
    }
    if (!parameters_.empty()) parameters_[0].value.device().synchronize();
    history_.losses.push_back(static_cast<float>(gradients.loss));
    history_.tokens += gradients.tokens;
    history_.seconds += seconds + updating.seconds();
    tell(RunEvent::stepped);
    return true;
  }

  // The one before the first update finds a disk that is too small before any work is lost.
  bool checkpoint_is_due() const {
    if (!saved_steps_) return true;
    if (*saved_steps_ == history_.steps()) return false;
    if (options_.save_every > 0) return history_.steps() % options_.save_every == 0;
    return since_checkpoint_.seconds() >= seconds_between_checkpoints_;
  }

  void checkpoint() {
    const Stopwatch writing;
    // A summary says that the folder holds a finished run.
    if (!saved_steps_ || history_.steps() != *saved_steps_) remove_tree(folder_->summary());
    write_checkpoint(folder_->checkpoint(), tensors_, history_, identity_);
    saved_steps_ = history_.steps();
    write_atomically(folder_->curve(), loss_curve_svg(history_, total()));
    seconds_between_checkpoints_ =
        std::max(least_seconds_between_checkpoints, time_per_checkpoint_time * writing.seconds());
    since_checkpoint_ = {};
  }

  void save_all() {
    checkpoint();
    // A run that was stopped may be good enough already, and nothing else reads a checkpoint.
    if (history_.steps() > 0 || total() == 0) objective_.save(options_.out);
    if (history_.steps() < total()) return;
    std::map<std::string, double> facts = objective_.facts();
    facts["ranks"] = static_cast<double>(ranks_.count());
    for (const NamedParameter& parameter : parameters_) {
      facts["trained_parameters"] += static_cast<double>(parameter.value.shape().count());
    }
    write_atomically(folder_->summary(), summary_json(history_, facts, identity_));
  }

  bool has_kept_work() const { return saved_steps_.value_or(0) > 0; }

  std::string with_kept_step(std::string_view message, std::string_view remedy) const {
    return formatted("{}; the checkpoint of step {} is kept, so {} and add --resume", message,
                     *saved_steps_, remedy);
  }

  [[noreturn]] void explain(const Error& error) const {
    const std::string_view message = error.what();
    const bool kept = has_kept_work();
    if (error.fault() == Fault::numeric) {
      fail(Fault::numeric, "training stopped after step {} because {}, and saved none of that; {}",
           history_.steps(), message.substr(0, message.find(';')),
           history_.steps() == 0 ? "check the model and the data"
           : kept                ? "start afresh with a lower --lr and --overwrite"
                                 : "try a lower --lr");
    }
    if (!kept) throw error;
    const bool lacks_room = error.fault() == Fault::resource;
    fail(error.fault(), "{}", with_kept_step(message, lacks_room ? "make room" : "put that right"));
  }

  Objective& objective_;
  const RunOptions& options_;
  RunWatcher watcher_;
  const Ranks& ranks_;
  std::optional<RunFolder> folder_;  // only on the first rank
  Identity identity_;
  std::vector<NamedParameter> parameters_;
  std::vector<optim::AdamW> optimisers_;  // one for each parameter, which has its own decay
  RunTensors tensors_;
  History history_;
  bool going_ = true;
  std::optional<int64_t> saved_steps_;
  Stopwatch since_checkpoint_;
  double seconds_between_checkpoints_ = least_seconds_between_checkpoints;
};

}  // namespace

History run(Objective& objective, const RunOptions& options, RunWatcher watcher) {
  register_builtins();
  return Run(objective, options, watcher).to_the_end();
}

}  // namespace sprat::train
