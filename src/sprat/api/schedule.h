// Public, through sprat/sprat.h.
#pragma once

#include <cstdint>

namespace sprat::optim {

/// A learning rate that rises in a line from 0 to `peak`, and then falls to `floor` at the last
/// step, as transformers' schedules with warm-up do.
struct Schedule {
  enum class Decay { constant, linear, cosine };

  double peak = 1e-3;
  Decay decay = Decay::constant;
  int64_t warmup_steps = 0;
  int64_t total_steps = 0;
  double floor = 0;

  /// For the step that follows so many others. Throws if the rate decays and `total_steps` is not
  /// set.
  double rate(int64_t steps_done) const;
};

}  // namespace sprat::optim
