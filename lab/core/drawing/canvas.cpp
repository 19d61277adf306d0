#include "lab/core/drawing/canvas.h"

#include <span>

#include "sprat/base/strings.h"

namespace sprat::lab {

std::vector<std::string> characters_of(std::string_view text) {
  std::vector<std::string> characters;
  for (const char byte : text) {
    const bool continues = (byte & 0xC0) == 0x80 && !characters.empty();
    (continues ? characters.back() : characters.emplace_back()) += byte;
  }
  return characters;
}

int64_t width_of(std::string_view text) { return std::ssize(characters_of(text)); }

std::string clipped(std::string_view text, int64_t width) {
  const std::vector<std::string> characters = characters_of(text);
  if (std::ssize(characters) <= width) return std::string(text);
  return width < 1 ? "" : join(std::span(characters).first(width - 1), "") + "…";
}

void Canvas::write(int64_t row, int64_t column, std::string_view text) {
  if (row < 0 || text.empty()) return;
  if (row >= height()) rows_.resize(row + 1, std::vector<std::string>(terminal_columns, " "));
  for (const std::string& character : characters_of(text)) {
    if (column >= 0 && column < terminal_columns) {
      rows_[row][column] = character == "\n" ? "↵" : character;
    }
    ++column;
  }
}

void Canvas::centre(int64_t row, int64_t column, int64_t width, std::string_view text) {
  const std::string fitting = clipped(text, width);
  write(row, column + (width - width_of(fitting)) / 2, fitting);
}

void Canvas::box(int64_t row, int64_t column, int64_t height, int64_t width) {
  const std::string edge = join(std::vector<std::string>(width - 2, "─"), "");
  write(row, column, "┌" + edge + "┐");
  for (int64_t i = 1; i + 1 < height; ++i) {
    write(row + i, column, "│");
    write(row + i, column + width - 1, "│");
  }
  write(row + height - 1, column, "└" + edge + "┘");
}

bool Canvas::is_blank(int64_t row, int64_t column, int64_t width) const {
  if (row < 0 || column < 0 || column + width > terminal_columns) return false;
  for (int64_t i = 0; i < width && row < height(); ++i) {
    if (rows_[row][column + i] != " ") return false;
  }
  return true;
}

std::string Canvas::text() const {
  std::string all;
  for (const auto& row : rows_) {
    const std::string line = join(row, "");
    all += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return all;
}

}  // namespace sprat::lab
