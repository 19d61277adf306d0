#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace sprat::cli {

/// Such as "42s", "3m07s" or "1h20m".
std::string clock_time_text(double seconds);

/// A line of standard error that holds a bar, and is drawn over and over.
class BarLine {
 public:
  static constexpr double redraw_seconds = 0.1;

  BarLine();
  BarLine(const BarLine&) = delete;
  BarLine& operator=(const BarLine&) = delete;
  ~BarLine() { erase(); }

  /// Whether standard error is a terminal that can show it.
  bool animated() const { return animated_; }
  bool drawn() const { return drawn_; }

  /// The bar leaves `figures_width` columns for the figures, which are ASCII.
  void draw(double fraction, const std::string& figures, int figures_width);
  void erase();

 private:
  bool animated_;
  bool drawn_ = false;
};

/// Shows on standard error how many bytes of a task are done: on a terminal as a bar with the rate
/// and the time left, and elsewhere as one line at the start.
class ProgressBar {
 public:
  /// `label` is such as "downloading org/name". The rate counts only what comes after `done`.
  ProgressBar(const std::string& label, uint64_t done, uint64_t total);

  /// Cheap enough to call for every piece of work.
  void update(uint64_t done);
  /// Makes way for other output. The next update draws the bar again.
  void erase() { line_.erase(); }

 private:
  using Clock = std::chrono::steady_clock;

  BarLine line_;
  uint64_t total_;
  Clock::time_point sampled_at_ = Clock::now();
  uint64_t sampled_done_;
  double bytes_per_second_ = 0;
};

}  // namespace sprat::cli
