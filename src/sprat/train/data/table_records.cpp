// CSV as RFC 4180 has it, with commas, semicolons or tabs.
#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/io/hub/paths.h"
#include "sprat/train/data/example.h"
#include "sprat/train/data/records.h"

namespace sprat::train::data {
namespace {

using Cells = std::vector<std::string>;

constexpr int64_t most_lines_of_title = 20;

bool is_blank_cell(std::string_view cell) { return hub::trimmed(cell).empty(); }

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

Cells as_names(Cells cells) {
  for (std::string& cell : cells) cell = column_name(cell);
  return cells;
}

// The first row that has the columns of some layout. A title, or Excel's "sep=;", may come before.
Cells take_header(TableCursor& cursor, const std::string& path) {
  const std::string_view first = hub::trimmed(cursor.rest);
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
          formatted("the header should have {}, not {}", wanted_columns,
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
    std::optional<Cells> cells = cursor.take_row();
    if (!cells) {
      fail_at(path, line, "a cell that starts with \" should end with one, and double any within");
    }
    // A header comes again where two files were joined.
    if (std::ranges::all_of(*cells, is_blank_cell) || as_names(*cells) == names) continue;
    while (cells->size() > names.size() && is_blank_cell(cells->back())) cells->pop_back();
    if (cells->size() != names.size()) {
      fail_at(path, line,
              formatted("the header has {} cells, and this row {}; put a cell in quotes if it has "
                        "a separator or a line break",
                        names.size(), cells->size()));
    }
    std::vector<std::string> members;
    for (size_t i = 0; i < names.size(); ++i) {
      if (is_known_column(names[i])) {
        members.push_back(json_quote(names[i]) + ":" + json_quote((*cells)[i]));
      }
    }
    records.push_back({line, "{" + join(members) + "}"});
  }
  return records;
}

}  // namespace sprat::train::data
