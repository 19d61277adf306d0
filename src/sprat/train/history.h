#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace sprat::train {

/// What a run has measured so far, over all of its sittings.
struct History {
  std::vector<float> losses;               ///< of each step, before its update
  std::map<int64_t, double> valid_losses;  ///< by the number of steps done
  int64_t tokens = 0;
  double seconds = 0;       ///< in steps, without validating and saving
  int64_t first_ranks = 1;  ///< how many ranks the first sitting had

  int64_t steps() const { return std::ssize(losses); }
  double tokens_per_second() const;
  std::optional<double> valid_loss_at(int64_t steps_done) const;
  /// The mean of the losses from `first` up to `end`, both clamped. NaN if there are none.
  double mean_loss(int64_t first, int64_t end) const;
  /// The mean of the last few, which is steadier than one.
  double recent_loss() const;
};

}  // namespace sprat::train
