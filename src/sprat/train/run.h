// The loop that trains an Objective with AdamW, and can be stopped or killed and then resumed.
#pragma once

#include <array>
#include <filesystem>
#include <string_view>

#include "sprat/api/optim.h"
#include "sprat/api/schedule.h"
#include "sprat/base/function_ref.h"
#include "sprat/train/history.h"
#include "sprat/train/objective.h"
#include "sprat/train/ranks/ranks.h"
#include "sprat/train/run_folder.h"

namespace sprat::train {

/// What the command line calls each optim::Schedule::Decay.
inline constexpr std::array<std::string_view, 3> decay_names = {"constant", "linear", "cosine"};

struct RunOptions {
  std::filesystem::path out;
  Start start = Start::fresh;
  /// Its `total_steps` is the run's length, which may change on resuming if it has no decay.
  optim::Schedule schedule;
  optim::AdamWOptions adamw;
  /// The largest norm of all the gradients together, or 0 for no limit.
  double clip = 1;
  /// Steps between checkpoints. If 0, they go by the clock: ten seconds apart, or as far as keeps
  /// them to a fiftieth of the time.
  int64_t save_every = 0;
  /// Steps between validations, besides those before and after the run. If 0, there are only those.
  int64_t validate_every = 0;
  /// Each has its share of the objective, and the same `out`, which only the first touches.
  Ranks ranks;
};

enum class RunEvent {
  started,  ///< the history is empty, or the checkpoint's
  validating,
  validated,  ///< not sent if there was nothing to validate on
  stepped,
};

/// Returns whether to go on. If it says no on one rank, all stop at the same step.
using RunWatcher = FunctionRef<bool(RunEvent, const History&)>;

/// Leaves a checkpoint, the objective's result, loss.svg and, last of all, summary.json in `out`.
/// If the watcher stops it, it returns fewer steps, and leaves their result but no summary.
///
/// However often it is resumed, and on whatever threads, the parameters end with the same bits,
/// so long as the number of ranks is the same.
/// It throws at a loss, a gradient or a parameter that is not finite, and saves none.
History run(Objective& objective, const RunOptions& options, RunWatcher watcher);

}  // namespace sprat::train
