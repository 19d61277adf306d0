#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sprat::lab {

inline constexpr int64_t terminal_columns = 100;

/// Each counts as one column.
std::vector<std::string> characters_of(std::string_view text);
int64_t width_of(std::string_view text);
/// At most so wide, with an ellipsis if it had to be cut.
std::string clipped(std::string_view text, int64_t width);

/// Characters at any places. It grows downwards, and ignores what lies beyond its other edges.
class Canvas {
 public:
  void write(int64_t row, int64_t column, std::string_view text);
  /// Centred in `width` columns from `column`, and clipped to them.
  void centre(int64_t row, int64_t column, int64_t width, std::string_view text);
  /// A frame whose outer size is given.
  void box(int64_t row, int64_t column, int64_t height, int64_t width);
  bool is_blank(int64_t row, int64_t column, int64_t width) const;

  int64_t height() const { return std::ssize(rows_); }
  /// Whole lines, with no spaces at their ends.
  std::string text() const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace sprat::lab
