#include "lab/kit/labelled_graph.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "sprat/base/error.h"
#include "sprat/base/mapped_file.h"
#include "sprat/train/data/table_cursor.h"

namespace sprat::lab {
namespace {

using train::data::Cells;

// One row of a table, whose faults are reported with its line.
class TableRow {
 public:
  static std::vector<TableRow> all_in(const std::string& path) {
    const std::string text = train::data::with_plain_line_ends(read_file(path), path);
    std::vector<TableRow> rows;
    Cells header;
    for (train::data::TableCursor cursor = {.rest = text, .separator = '\t'};
         !cursor.rest.empty();) {
      TableRow row(path, cursor.line);
      const Cells cells = cursor.expect_row(path);
      if (std::ranges::all_of(cells, train::data::is_blank_cell)) continue;
      if (header.empty()) {
        header = cells;
        continue;
      }
      if (cells.size() != header.size()) {
        row.refuse(formatted("it has {} cells between tabs, and the header {}", cells.size(),
                             header.size()));
      }
      for (size_t i = 0; i < cells.size(); ++i) {
        row.cells_[lower_case(trimmed(header[i]))] = lower_case(trimmed(cells[i]));
      }
      rows.push_back(std::move(row));
    }
    return rows;
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    train::data::fail_at(path_, line_, cause);
  }

  const std::string& text(std::string_view column) const {
    const auto found = cells_.find(column);
    if (found == cells_.end())
      refuse(formatted("the header, split at tabs, has no column '{}'", column));
    return found->second;
  }

  std::vector<int32_t> numbers(std::string_view column, int64_t limit) const {
    std::vector<int32_t> all;
    const std::string& cell = text(column);
    for (const auto part : std::views::split(std::string_view(cell), ' ')) {
      if (part.empty()) continue;
      int32_t& number = all.emplace_back(-1);
      const bool is_whole = std::from_chars(part.begin(), part.end(), number).ptr == part.end();
      if (is_whole && number >= 0 && number < limit) continue;
      refuse(formatted("{} has '{}', which is not a whole number from 0 to {}", column,
                       std::string_view(part.begin(), part.end()), limit - 1));
    }
    return all;
  }

  int32_t number(std::string_view column, int64_t limit) const {
    const std::vector<int32_t> all = numbers(column, limit);
    if (all.size() != 1) refuse(formatted("{} should hold one number", column));
    return all[0];
  }

 private:
  TableRow(std::string path, int64_t line) : path_(std::move(path)), line_(line) {}

  std::map<std::string, std::string, std::less<>> cells_;
  std::string path_;
  int64_t line_;
};

}  // namespace

LabelledGraph read_citations(const std::string& folder) {
  const std::string nodes_path = folder + "/nodes.tsv";
  const std::vector<TableRow> nodes = TableRow::all_in(nodes_path);
  const int64_t count = std::ssize(nodes);
  std::vector<int32_t> labels(count, -1);
  std::vector<int32_t> train;
  std::vector<int32_t> test;
  std::vector<int32_t> rows;
  std::vector<int32_t> columns;
  std::vector<float> values;
  for (const TableRow& row : nodes) {
    const int32_t node = row.number("node", count);
    if (labels[node] >= 0) row.refuse(formatted("node {} was listed before", node));
    labels[node] = row.number("label", 1 << 10);
    if (const std::string& split = row.text("split"); split == "train" || split == "test") {
      (split == "train" ? train : test).push_back(node);
    } else if (split != "valid" && split != "none") {
      row.refuse(formatted("split should be train, test, valid or none, not '{}'", split));
    }
    const std::vector<int32_t> words = row.numbers("words", 1 << 20);
    columns.insert(columns.end(), words.begin(), words.end());
    rows.resize(columns.size(), node);
    values.resize(columns.size(), 1.0F / words.size());
  }
  if (train.empty() || test.empty() || columns.empty()) {
    fail(Fault::file, "{} needs some words, and nodes whose split is train and test", nodes_path);
  }

  std::vector<Edge> edges;
  for (const TableRow& row : TableRow::all_in(folder + "/edges.tsv")) {
    edges.emplace_back(row.number("from", count), row.number("to", count));
  }
  return {.features = {count, tensor(rows), tensor(columns), tensor(values)},
          .feature_count = std::ranges::max(columns) + 1,
          .class_count = std::ranges::max(labels) + 1,
          .edges = edges,
          .labels = tensor(labels),
          .train = tensor(train),
          .test = tensor(test)};
}

}  // namespace sprat::lab
