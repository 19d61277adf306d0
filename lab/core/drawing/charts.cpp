// The panels that have axes.
#include "lab/core/drawing/canvas.h"
#include "lab/core/drawing/panels.h"
#include "lab/core/drawing/values.h"
#include "sprat/base/strings.h"

namespace sprat::lab {
namespace {

std::string_view mark_of(size_t index) {
  constexpr std::string_view marks[] = {"o", "x", "+", "*", "#", "@", "%", "=", "^", "~"};
  return marks[index % std::size(marks)];
}

// A frame around `rows` by `columns` cells, with the ends of both axes written outside it.
struct Axes {
  static constexpr int64_t left = 11;

  Extent across;
  Extent up;
  int64_t rows;
  int64_t columns;

  int64_t row(double y) const { return rows - up.place(y, rows); }
  int64_t column(double x) const { return left + across.place(x, columns); }

  void draw(Canvas& canvas) const {
    canvas.box(0, left - 1, rows + 2, columns + 2);
    if (across.least > across.most || up.least > up.most) return;
    for (const double y : {up.least, up.most}) canvas.write(row(y), 0, formatted("{:>9.3g}", y));
    canvas.write(rows + 2, left, formatted("{:.4g}", across.least));
    canvas.write(rows + 2, left + columns - 10, formatted("{:>10.4g}", across.most));
  }
};

void draw_series(Canvas& canvas, const Axes& axes, const Series& series, std::string_view mark) {
  const std::vector<float> x = values_in(series.x);
  const std::vector<float> y = values_in(series.y);
  const auto is_finite = [&](size_t i) { return std::isfinite(x[i]) && std::isfinite(y[i]); };
  for (size_t i = 0; i < std::min(x.size(), y.size()); ++i) {
    if (!is_finite(i)) continue;
    const bool is_joined = series.style == Series::Style::line && i > 0 && is_finite(i - 1);
    const double from_x = is_joined ? x[i - 1] : x[i];
    const double from_y = is_joined ? y[i - 1] : series.style == Series::Style::bars ? 0 : y[i];
    const int64_t cells = std::max({std::abs(axes.column(x[i]) - axes.column(from_x)),
                                    std::abs(axes.row(y[i]) - axes.row(from_y)), int64_t{1}});
    // Bars stand side by side, where lines would hide one another.
    int64_t shift = 0;
    while (series.style == Series::Style::bars &&
           axes.column(x[i]) + shift + 1 < Axes::left + axes.columns && shift < 2 &&
           !canvas.is_blank(axes.row(0), axes.column(x[i]) + shift, 1)) {
      ++shift;
    }
    for (int64_t cell = 0; cell <= cells; ++cell) {
      const double share = static_cast<double>(cell) / static_cast<double>(cells);
      canvas.write(axes.row(std::lerp(from_y, y[i], share)),
                   axes.column(std::lerp(from_x, x[i], share)) + shift, mark);
    }
  }
}

void draw_field(Canvas& canvas, const Axes& axes, const Tensor& field) {
  const std::vector<float> chances = values_in(field);
  const Extent rows = {0, static_cast<double>(axes.rows - 1)};
  const Extent columns = {0, static_cast<double>(axes.columns - 1)};
  for (int row = 0; row < axes.rows; ++row) {
    for (int column = 0; column < axes.columns; ++column) {
      const float chance = chances[rows.place(row, field.size(0)) * field.size(1) +
                                   columns.place(column, field.size(1))];
      canvas.write(axes.rows - row, Axes::left + column, chance > 0.5 ? "░" : " ");
    }
  }
}

// Beside its point if there is room, or else a little above or below.
void draw_label(Canvas& canvas, int64_t row, int64_t column, const std::string& label) {
  const int64_t width = width_of(label);
  for (const int64_t at : {row, row - 1, row + 1, row - 2, row + 2}) {
    for (const int64_t start : {column + 2, column - 1 - width}) {
      if (canvas.is_blank(at, start - 1, width + 2)) return canvas.write(at, start, label);
    }
  }
}

}  // namespace

std::string body_of(const Plot& plot) {
  Axes axes = {.rows = 14, .columns = 80};
  for (const Series& series : plot.series) {
    axes.across.include(values_in(series.x));
    axes.up.include(values_in(series.y));
    if (series.style == Series::Style::bars) axes.up.include(std::array{0.0F});
  }
  Canvas canvas;
  axes.draw(canvas);
  canvas.write(0, Axes::left + 1, plot.y_label.empty() ? "" : " " + plot.y_label + " ");
  canvas.centre(axes.rows + 2, Axes::left + 10, axes.columns - 20, plot.x_label);
  Words legend;
  for (size_t i = 0; i < plot.series.size(); ++i) {
    const Series& series = plot.series[i];
    draw_series(canvas, axes, series, mark_of(i));
    if (!series.name.empty()) legend.push_back(formatted("{} {}", mark_of(i), series.name));
  }
  canvas.write(axes.rows + 3, Axes::left, join(legend, "   "));
  return canvas.text();
}

std::string body_of(const Scatter& scatter) {
  const std::vector<float> points = values_in(scatter.points);
  const std::vector<float> classes = values_in(scatter.classes);
  const bool has_field = scatter.field.defined() && scatter.field.bytes() > 0;
  const Extent reach = {-scatter.reach, scatter.reach};
  Axes axes = {.rows = 20, .columns = has_field ? 44 : 80};
  std::vector<size_t> shown;
  for (size_t i = 0; i < points.size() / 2; ++i) {
    const double limit = has_field ? scatter.reach : HUGE_VAL;
    const auto fits = [&](float value) { return std::isfinite(value) && std::abs(value) <= limit; };
    if (!fits(points[2 * i]) || !fits(points[2 * i + 1])) continue;
    shown.push_back(i);
    axes.across.include(std::span(points).subspan(2 * i, 1));
    axes.up.include(std::span(points).subspan(2 * i + 1, 1));
  }
  if (has_field) axes.across = axes.up = reach;

  Canvas canvas;
  axes.draw(canvas);
  if (has_field) {
    draw_field(canvas, axes, scatter.field);
    canvas.write(axes.rows + 3, Axes::left, "o class 0   x class 1   ░ where the answer is 1");
  }
  for (const size_t i : shown) {
    canvas.write(axes.row(points[2 * i + 1]), axes.column(points[2 * i]),
                 mark_of(i < classes.size() ? std::llround(classes[i]) : 0));
  }
  for (const size_t i : shown) {
    if (i >= scatter.labels.size()) break;
    draw_label(canvas, axes.row(points[2 * i + 1]), axes.column(points[2 * i]), scatter.labels[i]);
  }
  return canvas.text();
}

}  // namespace sprat::lab
