#include "sprat/train/loss_curve.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "sprat/base/sizes.h"
#include "sprat/base/strings.h"

namespace sprat::train {
namespace {

constexpr int chart_width = 720;
constexpr int chart_height = 400;
constexpr double plot_left = 64;
constexpr double plot_right = chart_width - 28;
constexpr double plot_top = 44;
constexpr double plot_bottom = chart_height - 50;
constexpr int64_t most_chart_points = 600;
constexpr std::string_view training_colour = "#1f6fb2";
constexpr std::string_view validation_colour = "#c96a00";

struct ChartPoint {
  double step;
  double loss;
};
using ChartLine = std::vector<ChartPoint>;

// Means of the losses that lie within `reach` of each of at most `most_chart_points` steps. The
// reach narrows towards both ends, so that a mean is always centred.
ChartLine training_line(const History& history, int64_t reach) {
  const int64_t steps = history.steps();
  ChartLine line;
  for (int64_t at = 0; at < steps; at += ceil_div(steps, most_chart_points)) {
    const int64_t near = std::min({reach, at, std::max(steps - 1 - at, reach / 2)});
    line.push_back({static_cast<double>(at), history.mean_loss(at - near, at + near + 1)});
  }
  return line;
}

// The least of 1, 2 and 5 times a power of ten that cuts `range` into at most 8 parts.
double tick_distance(double range) {
  const double power = std::pow(10, std::floor(std::log10(range / 8)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power * 8 >= range) return factor * power;
  }
  return 10 * power;
}

std::string chart_text(double x, double y, std::string_view words, std::string_view anchor,
                       std::string_view colour = "#333") {
  return formatted("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' fill='{}'>{}</text>\n", x, y,
                   anchor, colour, words);
}

class Chart {
 public:
  Chart(int64_t steps, const std::vector<ChartLine>& lines)
      : steps_(std::max(static_cast<double>(steps), 1.0)) {
    double least = INFINITY;
    double most = -INFINITY;
    for (const ChartLine& line : lines) {
      for (const ChartPoint& point : line) {
        least = std::min(least, point.loss);
        most = std::max(most, point.loss);
      }
    }
    if (least > most) least = most = 0;
    most = std::max(most, least + 0.01 * std::max(std::abs(least), 0.01));
    tick_ = tick_distance(most - least);
    lowest_ = tick_ * std::floor(least / tick_);
    ticks_ = static_cast<int>(std::ceil((most - lowest_) / tick_));
  }

  std::string axes() const {
    std::string svg;
    for (int i = 0; i <= ticks_; ++i) {
      const double loss = lowest_ + i * tick_;
      svg += formatted("<path d='M{} {:.1f}H{}' stroke='{}'/>\n", plot_left, y(loss), plot_right,
                       i == 0 ? "#888" : "#e4e4e4");
      svg += chart_text(plot_left - 8, y(loss) + 4, formatted("{:.5g}", loss), "end");
    }
    const int64_t apart = std::llround(std::max(tick_distance(steps_), 1.0));
    for (int64_t step = 0; step <= std::llround(steps_); step += apart) {
      const double place = x(static_cast<double>(step));
      svg += formatted("<path d='M{:.1f} {}v5' stroke='#888'/>\n", place, plot_bottom);
      svg += chart_text(place, plot_bottom + 20, formatted("{}", step), "middle");
    }
    return svg + chart_text((plot_left + plot_right) / 2, chart_height - 10, "Step", "middle") +
           chart_text(plot_left - 8, plot_top - 20, "Loss", "end");
  }

  std::string stroke(const ChartLine& line, std::string_view colour, std::string_view style) const {
    std::string points;
    for (const auto& [step, loss] : line) points += formatted("{:.1f},{:.1f} ", x(step), y(loss));
    return formatted("<polyline fill='none' stroke-linejoin='round' stroke='{}' {} points='{}'/>\n",
                     colour, style, points);
  }

  std::string dots(const ChartLine& line, std::string_view colour) const {
    std::string svg;
    for (const auto& [step, loss] : line) {
      svg +=
          formatted("<circle cx='{:.1f}' cy='{:.1f}' r='4' fill='{}'>", x(step), y(loss), colour);
      svg += formatted("<title>Step {}: {:.4f}</title></circle>\n", step, loss);
    }
    return svg;
  }

 private:
  double x(double step) const { return std::lerp(plot_left, plot_right, step / steps_); }
  double y(double loss) const {
    return std::lerp(plot_bottom, plot_top, (loss - lowest_) / (ticks_ * tick_));
  }

  double steps_;
  double tick_;
  double lowest_;
  int ticks_;
};

}  // namespace

std::string loss_curve_svg(const History& history, int64_t total_steps) {
  const ChartLine rough = training_line(history, history.steps() / most_chart_points / 2);
  const ChartLine smooth = training_line(history, ceil_div(history.steps(), 50));
  ChartLine valid;
  for (const auto& [step, loss] : history.valid_losses) {
    valid.push_back({static_cast<double>(step), loss});
  }
  const Chart chart(total_steps, {rough, smooth, valid});

  std::string svg = formatted(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='13' role='img'>\n<title>Loss by step</title>\n"
      "<rect width='{0}' height='{1}' fill='#fff'/>\n",
      chart_width, chart_height);
  svg += chart.axes();
  svg += chart.stroke(rough, training_colour, "opacity='0.3'");
  svg += chart.stroke(smooth, training_colour, "stroke-width='2'");
  if (!rough.empty()) {
    svg += chart_text(plot_left + 16, plot_top - 20,
                      formatted("━ Training: {:.3f}", history.recent_loss()), "start",
                      training_colour);
  }
  if (!valid.empty()) {
    svg += chart.dots(valid, validation_colour);
    svg += chart_text(
        plot_left + 176, plot_top - 20,
        formatted("● Validation: {:.3f} to {:.3f}", valid.front().loss, valid.back().loss), "start",
        validation_colour);
  }
  return svg + "</svg>\n";
}

}  // namespace sprat::train
