#include "sprat/train/data/number_rows.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/base/real_numbers.h"
#include "sprat/train/data/records.h"
#include "sprat/train/data/table_cursor.h"

namespace sprat::train::data {
namespace {

constexpr const char* a_float = "a finite number within the range of f32";

bool fits_f32(double value) { return std::abs(value) <= std::numeric_limits<float>::max(); }

std::string wrong_size(int64_t width, size_t count) {
  return formatted("should have {}, one for each input, not {}", counted(width, "number"), count);
}

std::vector<float> json_numbers(std::string_view text, int64_t width, const std::string& source) {
  constexpr const char* rows_wanted = "an array of rows, such as [[0, 1], [1, 0]]";
  const Json all = Json::parse(text, source);
  if (!all.is_array()) all.reject(rows_wanted);
  std::vector<float> values;
  for (const Json& row : all.items()) {
    if (!row.is_array()) row.reject(formatted("a row in {}", rows_wanted));
    const std::vector<Json> cells = row.items();
    if (std::ssize(cells) != width) {
      fail(Fault::file, "{} {}", row.where(), wrong_size(width, cells.size()));
    }
    for (const Json& cell : cells) {
      if (!cell.is_number()) cell.reject(a_float);
      if (!fits_f32(cell.number())) {
        fail(Fault::file, "{} should be {}, not {}", cell.where(), a_float, cell.number());
      }
      values.push_back(static_cast<float>(cell.number()));
    }
  }
  return values;
}

// NaN and infinity are numbers here.
std::optional<double> number_in(std::string cell, bool has_decimal_comma) {
  if (has_decimal_comma) std::ranges::replace(cell, ',', '.');
  const char* end = cell.data() + cell.size();
  const bool has_plus = cell.starts_with('+') && !cell.starts_with("+-");
  double value = 0;
  const auto read = read_real(cell.data() + (has_plus ? 1 : 0), end, value);
  return read.ec == std::errc() && read.ptr == end ? std::optional(value) : std::nullopt;
}

// Unlike that of "1,250", which may stand between thousands.
bool shows_decimal_comma(const std::string& cell) {
  const size_t comma = cell.find(',');
  if (comma == cell.npos || !number_in(cell, true)) return false;
  return cell.size() - comma != 4 || cell[cell.find_first_not_of("+-")] == '0';
}

// Neither a number, even a misspelt one, nor one of the ways to write that a number is missing.
bool is_column_name(const std::string& cell) {
  constexpr std::string_view missing[] = {"na", "n/a", "#n/a", "null", "none", "true", "false"};
  if (cell.empty() || number_in(cell, true) || std::ranges::count(missing, lower_case(cell)) != 0) {
    return false;
  }
  const auto is_digit = [](unsigned char letter) { return std::isdigit(letter) != 0; };
  const auto is_letter = [](unsigned char letter) { return std::isalpha(letter) != 0; };
  const auto is_foreign = [](unsigned char letter) { return letter >= 0x80; };
  return std::ranges::any_of(cell, is_letter) ? !is_digit(cell.front())
                                              : is_foreign(cell.front()) && !is_digit(cell.back());
}

struct NumberLine {
  int64_t line;
  /// Trimmed, and without the empty ones that follow the last input.
  Cells cells;

  bool is_empty() const { return std::ranges::all_of(cells, &std::string::empty); }
  bool is_header(int64_t width) const {
    const auto is_number = [](const std::string& cell) {
      return number_in(cell, true).has_value();
    };
    return std::ssize(cells) == width && std::ranges::any_of(cells, is_column_name) &&
           std::ranges::none_of(cells, is_number);
  }
};

// The last line holds only numbers, so it shows the separator best.
char separator_of(std::string_view text) {
  const std::string_view all = trimmed(text);
  const std::string_view last = all.substr(all.rfind('\n') + 1);
  return last.find(';') != last.npos ? ';' : last.find('\t') != last.npos ? '\t' : ',';
}

std::vector<NumberLine> number_lines(std::string_view text, int64_t width,
                                     const std::string& source) {
  std::vector<NumberLine> lines;
  for (TableCursor cursor = {.rest = text, .separator = separator_of(text)};
       !cursor.rest.empty();) {
    const int64_t line = cursor.line;
    Cells cells = cursor.expect_row(source);
    if (line == 1 && cells.front().starts_with("sep=")) continue;  // Excel's hint
    for (std::string& cell : cells) cell = std::string(trimmed(cell));
    while (std::ssize(cells) > width && cells.back().empty()) cells.pop_back();
    lines.push_back({line, std::move(cells)});
  }
  // Between rows, a line with a place for each number is a row that lacks them all.
  const auto has_text = [](const NumberLine& each) { return !each.is_empty(); };
  while (!lines.empty() && lines.back().is_empty()) lines.pop_back();
  lines.erase(lines.begin(), std::ranges::find_if(lines, has_text));
  std::erase_if(lines, [&](const NumberLine& each) {
    return each.is_empty() && std::ssize(each.cells) < width;
  });
  return lines;
}

// A title may come before it, as lines of one cell.
Cells take_number_header(std::vector<NumberLine>& lines, int64_t width) {
  const auto header = std::ranges::find_if(lines, [&](const NumberLine& each) {
    const bool is_title = is_column_name(each.cells.front()) &&
                          std::all_of(each.cells.begin() + 1, each.cells.end(), is_blank_cell);
    return !each.is_empty() && (width == 1 || !is_title);
  });
  if (header == lines.end() || !header->is_header(width)) return {};
  Cells names = header->cells;
  lines.erase(lines.begin(), header);
  // It comes again where two files were joined.
  std::erase_if(lines, [&](const NumberLine& each) { return each.cells == names; });
  return names;
}

NumberRows table_numbers(std::string_view text, int64_t width, const std::string& source) {
  std::vector<NumberLine> lines = number_lines(text, width, source);
  NumberRows rows = {.header = take_number_header(lines, width)};
  const bool has_decimal_commas = std::ranges::any_of(
      lines, [](const auto& each) { return std::ranges::any_of(each.cells, shows_decimal_comma); });
  for (const auto& [line, cells] : lines) {
    if (std::ssize(cells) != width) {
      fail_at(source, line, formatted("a row {}", wrong_size(width, cells.size())));
    }
    for (int column = 1; const std::string& cell : cells) {
      const std::optional<double> value = number_in(cell, has_decimal_commas);
      const bool is_ambiguous = cell.find(has_decimal_commas ? '.' : ',') != cell.npos;
      if (!value || !fits_f32(*value) || is_ambiguous) {
        fail_at(
            source, line,
            formatted("column {} should be {}, not {}{}", column, a_float,
                      cell.empty() ? "empty" : json_quote(cell.substr(0, 40)),
                      is_ambiguous ? "; use decimal points, and no mark between thousands" : ""));
      }
      rows.values.push_back(static_cast<float>(*value));
      ++column;
    }
  }
  return rows;
}

}  // namespace

NumberRows read_number_rows(std::string_view bytes, int64_t width, const std::string& source) {
  const std::string text = with_plain_line_ends(bytes, source);
  const std::string_view start = trimmed(text);
  NumberRows rows = start.starts_with('[') || start.starts_with('{')
                        ? NumberRows{.values = json_numbers(text, width, source)}
                        : table_numbers(text, width, source);
  if (rows.values.empty()) {
    fail(Fault::file, "{} has no rows of numbers{}; give a JSON array of rows, or CSV", source,
         rows.header.empty() ? ""
                             : formatted(", only the header {}", json_quote(join(rows.header))));
  }
  return rows;
}

}  // namespace sprat::train::data
