#include "cli/ops/baseline.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "cli/terminal.h"
#include "sprat/base/error.h"
#include "sprat/base/mapped_file.h"
#include "sprat/base/thread_pool.h"
#include "sprat/base/utf8.h"
#include "sprat/io/hub/paths.h"

namespace sprat::cli {
namespace {

constexpr std::string_view baseline_columns[] = {"operator", "algorithm", "device", "case",
                                                 "nanoseconds"};
// The last is the place of `threads`, which a file may lack.
using ColumnPlaces = std::array<size_t, std::size(baseline_columns) + 1>;

// None of our fields holds a quote or a line break, so quotes only shield separators.
hub::Names fields_of(std::string_view line, char separator) {
  hub::Names fields(1);
  bool quoted = false;
  for (const char letter : line) {
    if (letter == '"') {
      quoted = !quoted;
    } else if (letter == separator && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += letter;
    }
  }
  for (std::string& field : fields) field = std::string(trimmed(field));
  return fields;
}

// The separator and the places of the columns, if the line is the header.
std::optional<std::pair<char, ColumnPlaces>> as_header(std::string_view line) {
  for (const char separator : {',', ';', '\t'}) {
    const hub::Names names = fields_of(lower_case(line), separator);
    ColumnPlaces places = {};
    for (size_t i = 0; i < std::size(baseline_columns); ++i) {
      places[i] = std::ranges::find(names, baseline_columns[i]) - names.begin();
    }
    if (std::ranges::max(places) >= names.size()) continue;
    places.back() = std::ranges::find(names, "threads") - names.begin();
    return std::pair(separator, places);
  }
  return std::nullopt;
}

// Whole numbers are read alike in every locale; "1,234" and "1.234" are not.
std::optional<double> whole_number(std::string_view text) {
  int64_t value = 0;
  const auto [stop, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (status != std::errc() || stop != text.data() + text.size() || value < 1) return std::nullopt;
  return static_cast<double>(value);
}

}  // namespace

Baseline::Baseline(const std::string& path) {
  const std::string bytes = read_file(path);
  const std::string_view text = utf8_text(bytes, path);
  std::optional<std::pair<char, ColumnPlaces>> header;
  std::map<Key, double> on_other_threads;
  int number = 0;
  for (const std::string& line : split(text, text.find('\n') == text.npos ? '\r' : '\n')) {
    ++number;
    if (const auto found = as_header(line); found || !header) {
      header = found;
      continue;
    }
    const auto& [separator, places] = *header;
    hub::Names fields = fields_of(line, separator);
    fields.resize(std::max(fields.size(), std::ranges::max(places) + 1));
    const Key key = {fields[places[0]], fields[places[1]], fields[places[2]], fields[places[3]]};
    if (key[1].empty() && key[3].empty()) continue;  // a blank row, a note or a total
    const std::optional<double> time = whole_number(fields[places[4]]);
    if (!time) {
      fail(Fault::file,
           "{}, line {}: nanoseconds should be a whole number in plain digits, not '{}'", path,
           number, fields[places[4]]);
    }
    const std::string& threads = fields[places.back()];
    if (threads.empty() || threads == std::to_string(thread_count())) {
      times_[key] = *time;
    } else {
      on_other_threads.emplace(key, *time);
    }
  }
  if (!header) {
    fail(Fault::file, "{} lacks the columns {}; make it with 'sprat ops bench --csv'", path,
         join(baseline_columns));
  }
  const size_t alike = times_.size();
  times_.merge(on_other_threads);
  if (times_.size() > alike) note(path + " has times that were taken on another number of threads");
  if (times_.empty()) fail(Fault::file, "{} has no times under its header", path);
}

std::optional<double> Baseline::nanoseconds(const Key& key) const {
  const auto entry = times_.find(key);
  return entry == times_.end() ? std::nullopt : std::optional(entry->second);
}

}  // namespace sprat::cli
