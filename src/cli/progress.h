#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace sprat::cli {

/// Shows on standard error how many bytes of a task are done: on a terminal as a bar with the rate
/// and the time left, and elsewhere as one line at the start.
class ProgressBar {
 public:
  /// `label` is such as "downloading org/name". The rate counts only what comes after `done`.
  ProgressBar(const std::string& label, uint64_t done, uint64_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  /// Cheap enough to call for every piece of work.
  void update(uint64_t done);
  /// Makes way for other output. The next update draws the bar again.
  void erase();

 private:
  using Clock = std::chrono::steady_clock;

  std::string line(uint64_t done) const;

  uint64_t total_;
  bool animated_;
  bool drawn_ = false;
  Clock::time_point sampled_at_ = Clock::now();
  uint64_t sampled_done_;
  double bytes_per_second_ = 0;
};

}  // namespace sprat::cli
