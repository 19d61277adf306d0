#include "cli/progress.h"

#include <algorithm>
#include <cmath>

#include "cli/terminal.h"
#include "sprat/base/strings.h"

namespace sprat::cli {
namespace {

constexpr double smoothing_seconds = 3;
constexpr int widest_bar = 40;

std::string repeated(std::string_view cell, int count) {
  std::string cells;
  for (int i = 0; i < count; ++i) cells += cell;
  return cells;
}

}  // namespace

std::string clock_time_text(double seconds) {
  const auto whole = static_cast<int64_t>(std::ceil(std::min(seconds, 99 * 3600.0)));
  if (whole >= 3600) return formatted("{}h{:02}m", whole / 3600, whole / 60 % 60);
  return whole >= 60 ? formatted("{}m{:02}s", whole / 60, whole % 60) : formatted("{}s", whole);
}

BarLine::BarLine() : animated_(is_terminal(Stream::error) && environment("TERM") != "dumb") {}

void BarLine::draw(double fraction, const std::string& figures, int figures_width) {
  // A line that reached the last column would wrap, and could not be drawn over.
  const int columns = terminal_width(Stream::error) - 1;
  const int width = std::clamp(columns - figures_width, 0, widest_bar);
  const int filled = static_cast<int>(fraction * width);
  print_status("\r" + repeated("━", filled) +
               styled(repeated("─", width - filled), Style::dim, Stream::error) +
               figures.substr(0, columns - width) + "\x1B[K");
  drawn_ = true;
}

void BarLine::erase() {
  if (drawn_) print_status("\r\x1B[K");
  drawn_ = false;
}

ProgressBar::ProgressBar(const std::string& label, uint64_t done, uint64_t total)
    : total_(total), sampled_done_(done) {
  note(formatted("{} ({}{})", label, human_bytes(total),
                 done > 0 ? formatted(", resuming after {}", human_bytes(done)) : ""));
}

void ProgressBar::update(uint64_t done) {
  if (!line_.animated()) return;
  if (done >= total_) {
    erase();
    return;
  }
  const Clock::time_point now = Clock::now();
  const double seconds = std::chrono::duration<double>(now - sampled_at_).count();
  if (seconds >= BarLine::redraw_seconds) {
    const double rate = static_cast<double>(done - std::min(done, sampled_done_)) / seconds;
    const double weight = bytes_per_second_ > 0 ? 1 - std::exp(-seconds / smoothing_seconds) : 1;
    bytes_per_second_ += weight * (rate - bytes_per_second_);
    sampled_at_ = now;
    sampled_done_ = done;
  } else if (line_.drawn()) {
    return;
  }
  const double fraction = static_cast<double>(done) / static_cast<double>(total_);
  std::string figures = formatted("{:3}% {:>6} of {}", static_cast<int>(100 * fraction),
                                  human_bytes(done), human_bytes(total_));
  if (bytes_per_second_ >= 1) {
    figures += formatted(" {:>7}/s {:>6} left", human_bytes(std::llround(bytes_per_second_)),
                         clock_time_text(static_cast<double>(total_ - done) / bytes_per_second_));
  }
  constexpr int figures_width = 45;
  line_.draw(fraction, figures, figures_width);
}

}  // namespace sprat::cli
