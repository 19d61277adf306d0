#include "sprat/train/history.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sprat::train {

double History::tokens_per_second() const {
  return seconds > 0 ? static_cast<double>(tokens) / seconds : 0;
}

std::optional<double> History::valid_loss_at(int64_t steps_done) const {
  const auto found = valid_losses.find(steps_done);
  return found == valid_losses.end() ? std::nullopt : std::optional(found->second);
}

double History::mean_loss(int64_t first, int64_t end) const {
  first = std::max<int64_t>(first, 0);
  end = std::min(end, steps());
  if (first >= end) return NAN;
  return std::accumulate(losses.begin() + first, losses.begin() + end, 0.0) /
         static_cast<double>(end - first);
}

double History::recent_loss() const {
  return mean_loss(steps() - std::clamp<int64_t>(steps() / 10, 1, 50), steps());
}

}  // namespace sprat::train
