// Tables of training data, with commas, semicolons or tabs.
#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/train/data/example.h"
#include "sprat/train/data/records.h"
#include "sprat/train/data/table_cursor.h"

namespace sprat::train::data {
namespace {

constexpr int64_t most_lines_of_title = 20;

Cells as_names(Cells cells) {
  for (std::string& cell : cells) cell = column_name(cell);
  return cells;
}

// The first row that has the columns of some layout. A title, or Excel's "sep=;", may come before.
Cells take_header(TableCursor& cursor, const std::string& path) {
  const std::string_view first = trimmed(cursor.rest);
  while (!cursor.rest.empty() && cursor.line <= most_lines_of_title) {
    for (const char separator : {'\n', ',', ';', '\t'}) {
      TableCursor trial = {cursor.rest, cursor.line, separator};
      const Cells cells = trial.take_row().value_or(Cells());
      Cells names = as_names(cells);
      if (!has_layout(names)) continue;
      cursor = trial;
      cursor.is_spaced = std::all_of(cells.begin() + 1, cells.end(),
                                     [](const std::string& cell) { return cell.starts_with(' '); });
      return names;
    }
    cursor.rest.remove_prefix(cursor.rest.find('\n') + 1);
    ++cursor.line;
  }
  fail_at(path, 1,
          formatted("the header should have {}, not {}; the data must be CSV or JSON Lines",
                    wanted_columns,
                    json_quote(first.substr(0, std::min<size_t>(first.find('\n'), 60)))));
}

}  // namespace

std::vector<Record> table_records(std::string_view text, const std::string& path) {
  TableCursor cursor = {text};
  const Cells names = take_header(cursor, path);
  for (const std::string& name : names) {
    if (!is_known_column(name) || std::ranges::count(names, name) == 1) continue;
    fail_at(path, cursor.line - 1, formatted("two columns are named {}", name));
  }
  std::vector<Record> records;
  while (!cursor.rest.empty()) {
    const int64_t line = cursor.line;
    Cells cells = cursor.expect_row(path);
    // A header comes again where two files were joined.
    if (std::ranges::all_of(cells, is_blank_cell) || as_names(cells) == names) continue;
    while (cells.size() > names.size() && is_blank_cell(cells.back())) cells.pop_back();
    if (cells.size() != names.size()) {
      fail_at(path, line,
              formatted("the header has {} cells, and this row {}; put a cell in quotes if it has "
                        "a separator or a line break",
                        names.size(), cells.size()));
    }
    std::vector<std::string> members;
    for (size_t i = 0; i < names.size(); ++i) {
      if (is_known_column(names[i])) {
        members.push_back(json_quote(names[i]) + ":" + json_quote(cells[i]));
      }
    }
    records.push_back({line, "{" + join(members) + "}"});
  }
  return records;
}

}  // namespace sprat::train::data
