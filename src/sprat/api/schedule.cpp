#include "sprat/api/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sprat/base/error.h"

namespace sprat::optim {

double Schedule::rate(int64_t steps_done) const {
  if (decay != Decay::constant && total_steps < 1) {
    fail(Fault::argument, "a rate that decays needs total_steps of at least 1, not {}",
         total_steps);
  }
  const auto fraction = [](int64_t part, int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
  };
  if (steps_done < warmup_steps) return peak * fraction(steps_done, warmup_steps);
  if (decay == Decay::constant) return peak;
  const double gone =
      std::min(1.0, fraction(steps_done - warmup_steps, total_steps - warmup_steps));
  const double left =
      decay == Decay::linear ? 1 - gone : (1 + std::cos(std::numbers::pi * gone)) / 2;
  return floor + (peak - floor) * left;
}

}  // namespace sprat::optim
