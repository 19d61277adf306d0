#include "cli/training_display.h"

#include <algorithm>

#include "cli/terminal.h"
#include "sprat/base/strings.h"

namespace sprat::cli {
namespace {

constexpr double seconds_between_log_lines = 30;
constexpr int64_t least_log_lines = 10;
constexpr int training_figures_width = 58;

}  // namespace

void TrainingDisplay::show(train::RunEvent event, const train::History& history) {
  const int64_t steps = history.steps();
  switch (event) {
    case train::RunEvent::started:
      at_start_ = history;
      if (steps > 0) note(formatted("resuming after step {} of {}", steps, total_));
      break;
    case train::RunEvent::validating:
      if (line_.animated()) draw(history, "validating");
      break;
    case train::RunEvent::validated:
      line_.erase();
      note(formatted("step {}/{}  validation loss {:.4f}", steps, total_,
                     *history.valid_loss_at(steps)));
      break;
    case train::RunEvent::stepped:
      if (line_.animated()) {
        if (line_.drawn() && since_shown_.seconds() < BarLine::redraw_seconds) break;
        draw(history, figures(history));
      } else if (steps == at_start_.steps() + 1 ||
                 steps % std::max<int64_t>(total_ / least_log_lines, 1) == 0 ||
                 since_shown_.seconds() >= seconds_between_log_lines) {
        note(formatted("step {}/{}  {}", steps, total_, figures(history)));
        since_shown_ = {};
      }
  }
}

// The speed is this sitting's, since an earlier one may have had other threads.
std::string TrainingDisplay::figures(const train::History& history) const {
  const double seconds = std::max(history.seconds - at_start_.seconds, 1e-9);
  const auto done = static_cast<double>(history.steps() - at_start_.steps());
  return formatted("loss {:.4f}  {:.0f} tokens/s  {} left", history.recent_loss(),
                   static_cast<double>(history.tokens - at_start_.tokens) / seconds,
                   clock_time_text(seconds / done * static_cast<double>(total_ - history.steps())));
}

void TrainingDisplay::draw(const train::History& history, const std::string& words) {
  line_.draw(
      static_cast<double>(history.steps()) / static_cast<double>(std::max<int64_t>(total_, 1)),
      formatted(" {}/{}  {}", history.steps(), total_, words), training_figures_width);
  since_shown_ = {};
}

}  // namespace sprat::cli
