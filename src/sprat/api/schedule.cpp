#include "sprat/api/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sprat::optim {

double Schedule::rate(int64_t steps_done) const {
  const auto fraction = [](int64_t part, int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
  };
  if (steps_done < warm_up_steps) return peak * fraction(steps_done, warm_up_steps);
  if (decay == Decay::none) return peak;
  const double gone =
      std::min(1.0, fraction(steps_done - warm_up_steps, total_steps - warm_up_steps));
  const double left =
      decay == Decay::linear ? 1 - gone : (1 + std::cos(std::numbers::pi * gone)) / 2;
  return floor + (peak - floor) * left;
}

}  // namespace sprat::optim
