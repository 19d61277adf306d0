#pragma once

#include "cli/progress.h"
#include "sprat/base/stopwatch.h"
#include "sprat/train/run.h"

namespace sprat::cli {

/// Shows a run's loss, speed and time left on standard error: on a terminal beside a bar, and
/// elsewhere as a line now and then. Each validation leaves a line.
class TrainingDisplay {
 public:
  explicit TrainingDisplay(int64_t total_steps) : total_(total_steps) {}

  void show(train::RunEvent event, const train::History& history);

 private:
  std::string figures(const train::History& history) const;
  void draw(const train::History& history, const std::string& words);

  int64_t total_;
  BarLine line_;
  Stopwatch since_shown_;
  train::History at_start_;
};

}  // namespace sprat::cli
