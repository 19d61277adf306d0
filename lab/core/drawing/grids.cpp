// The panels that are rows and columns.
#include "lab/core/drawing/canvas.h"
#include "lab/core/drawing/panels.h"
#include "lab/core/drawing/values.h"
#include "sprat/base/strings.h"

namespace sprat::lab {
namespace {

constexpr int64_t indent = 2;
constexpr int64_t widest_label = 28;

std::string_view shade_of(double value, const Extent& extent) {
  constexpr std::string_view shades[] = {" ", "░", "▒", "▓", "█"};
  return std::isfinite(value) ? shades[extent.place(value, std::size(shades))] : "?";
}

int64_t widest_of(const Words& words) {
  int64_t widest = 0;
  for (const std::string& word : words) widest = std::max(widest, width_of(word));
  return widest;
}

// Stretches a grid of values over some cells, each of which shows the mean of what it covers.
void draw_shades(Canvas& canvas, int64_t top, int64_t left, int64_t rows, int64_t columns,
                 const Tensor& grid) {
  const std::vector<float> values = values_in(grid);
  const Extent extent = Extent().include(values);
  const auto covered = [](int64_t cell, int64_t cells, int64_t size) {
    const int64_t first = cell * size / cells;
    return std::pair(first, std::max(first + 1, (cell + 1) * size / cells));
  };
  for (int64_t cell = 0; cell < rows * columns; ++cell) {
    const auto [first_y, end_y] = covered(cell / columns, rows, grid.size(0));
    const auto [first_x, end_x] = covered(cell % columns, columns, grid.size(1));
    double sum = 0;
    for (int64_t y = first_y; y < end_y; ++y) {
      for (int64_t x = first_x; x < end_x; ++x) sum += values[y * grid.size(1) + x];
    }
    const double mean = sum / static_cast<double>((end_y - first_y) * (end_x - first_x));
    canvas.write(top + cell / columns, left + cell % columns, shade_of(mean, extent));
  }
}

}  // namespace

// As figures where they fit, and otherwise as shades.
std::string body_of(const Heatmap& map) {
  const std::vector<float> values = values_in(map.values);
  if (values.empty()) return "";
  const int64_t rows = map.values.size(0);
  const int64_t columns = map.values.size(1);
  const bool is_whole = std::ranges::all_of(values, [](float x) { return x == std::round(x); });
  const Extent extent = Extent().include(values);
  Words figures;
  for (const float value : values) figures.push_back(formatted("{:.{}f}", value, is_whole ? 0 : 2));

  const int64_t label_width =
      std::min(std::max(widest_of(map.row_labels), width_of(map.row_title)), widest_label);
  const int64_t left = indent + label_width + 1;
  const int64_t room = terminal_columns - left;
  const int64_t needed = widest_of(figures) + 2;
  const bool has_figures = needed * columns <= room;
  const int64_t pitch = std::min(
      has_figures ? std::max(needed, widest_of(map.column_labels) + 1) : 2, room / columns);

  Canvas canvas;
  canvas.write(0, left + 1, map.column_title);
  const int64_t heading = canvas.height();
  canvas.write(heading, indent, clipped(map.row_title, label_width));
  for (int64_t j = 0; j < std::min<int64_t>(columns, std::ssize(map.column_labels)) && pitch > 0;
       ++j) {
    const std::string& label = map.column_labels[j];
    const std::string fitting = clipped(label, std::max<int64_t>(pitch - 1, 1));
    canvas.write(heading, left + (j + 1) * pitch - width_of(fitting), fitting);
  }
  const int64_t top = canvas.height();
  for (int64_t i = 0; i < std::min<int64_t>(rows, std::ssize(map.row_labels)); ++i) {
    canvas.write(top + i, indent, clipped(map.row_labels[i], label_width));
  }
  if (!has_figures) {
    draw_shades(canvas, top, left, rows, pitch > 0 ? pitch * columns : room, map.values);
    canvas.write(top + rows, left, formatted("{:.3g}  ░▒▓█ {:.3g}", extent.least, extent.most));
    return canvas.text();
  }
  for (int64_t i = 0; i < rows * columns; ++i) {
    const std::string cell = formatted("{}{}", shade_of(values[i], extent), figures[i]);
    canvas.write(top + i / columns, left + (i % columns + 1) * pitch - width_of(cell), cell);
  }
  return canvas.text();
}

// A character is about twice as high as it is wide.
std::string body_of(const Images& images) {
  if (!images.pixels.defined() || images.pixels.bytes() == 0) return "";
  const Tensor pixels = images.pixels.detach().to("cpu");
  const int64_t columns = std::min<int64_t>(2 * pixels.size(2), 22);
  const int64_t rows = std::max<int64_t>(pixels.size(1) * columns / (2 * pixels.size(2)), 1);
  const int64_t pitch =
      std::max(columns + 2, std::min(widest_of(images.captions) + 1, widest_label));
  const int64_t abreast = (terminal_columns - indent) / pitch;
  Canvas canvas;
  for (int64_t i = 0; i < pixels.size(0); ++i) {
    const int64_t top = i / abreast * (rows + (images.captions.empty() ? 2 : 3));
    const int64_t left = indent + i % abreast * pitch;
    canvas.box(top, left, rows + 2, columns + 2);
    draw_shades(canvas, top + 1, left + 1, rows, columns, pixels[i]);
    if (i >= std::ssize(images.captions)) continue;
    canvas.write(top + rows + 2, left + 1, clipped(images.captions[i], pitch - 1));
  }
  return canvas.text();
}

// Nothing is cut from a table, so a wide one is left for the terminal to wrap.
std::string body_of(const Table& table) {
  std::vector<Words> rows = table.rows;
  if (!table.header.empty()) rows.insert(rows.begin(), table.header);
  std::vector<int64_t> widths;
  for (const Words& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const Words& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      text += "  " + row[i];
      if (i + 1 < row.size()) text.append(widths[i] - width_of(row[i]), ' ');
    }
    text += '\n';
  }
  return text;
}

}  // namespace sprat::lab
