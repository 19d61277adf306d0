// CSV as RFC 4180 has it, with any separator.
#pragma once

#include <algorithm>
#include <optional>

#include "sprat/base/strings.h"
#include "sprat/train/data/records.h"

namespace sprat::train::data {

using Cells = std::vector<std::string>;

inline bool is_blank_cell(std::string_view cell) { return trimmed(cell).empty(); }

struct TableCursor {
  std::string_view rest;  ///< ends with a line end
  int64_t line = 1;
  /// A line end stands for none: a spreadsheet quotes only its own separator, which a table of one
  /// column does not reveal.
  char separator = '\n';
  /// Whether a space follows each separator, and so is no part of a cell.
  bool is_spaced = false;

  /// Nothing if a quoted cell does not end properly.
  std::optional<Cells> take_row() {
    for (Cells cells;;) {
      std::string& cell = cells.emplace_back();
      const bool is_quoted = rest[rest.find_first_not_of(' ')] == '"';
      if (is_quoted && !take_quoted(cell)) return std::nullopt;
      const std::string_view bare =
          rest.substr(0, rest.find_first_of(std::string{separator, '\n'}));
      if (is_quoted && !is_blank_cell(bare)) return std::nullopt;
      if (!is_quoted) cell = bare;
      const bool is_last = rest[bare.size()] == '\n';
      rest.remove_prefix(bare.size() + 1);
      if (is_last) {
        ++line;
        return cells;
      }
      if (is_spaced && rest.starts_with(' ')) rest.remove_prefix(1);
    }
  }

  /// The same, but it throws, naming `path`.
  Cells expect_row(const std::string& path) {
    const int64_t first_line = line;
    if (std::optional<Cells> cells = take_row()) return std::move(*cells);
    fail_at(path, first_line,
            "a cell that starts with \" should end with one, and double any within");
  }

  bool take_quoted(std::string& cell) {
    rest.remove_prefix(rest.find('"') + 1);
    for (size_t quote = 0; (quote = rest.find('"')) != rest.npos;) {
      const bool is_doubled = rest[quote + 1] == '"';
      cell += rest.substr(0, quote + (is_doubled ? 1 : 0));
      rest.remove_prefix(quote + (is_doubled ? 2 : 1));
      if (is_doubled) continue;
      line += std::ranges::count(cell, '\n');
      return true;
    }
    return false;
  }
};

}  // namespace sprat::train::data
