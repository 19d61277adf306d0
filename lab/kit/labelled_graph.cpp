#include "lab/kit/labelled_graph.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/train/data/records.h"

namespace sprat::lab {
namespace {

using train::data::Record;

// One row of a table, whose faults are reported with its line.
class TableRow {
 public:
  TableRow(const Record& record, const std::string& path)
      : cells_(Json::parse(record.json, path)), path_(path), line_(record.line) {}

  [[noreturn]] void refuse(std::string_view cause) const {
    train::data::fail_at(path_, line_, cause);
  }

  std::string text(std::string_view column) const {
    if (!cells_.contains(column)) refuse(formatted("there is no column '{}'", column));
    return cells_[column].text_or("");
  }

  std::vector<int32_t> numbers(std::string_view column, int64_t limit) const {
    std::vector<int32_t> all;
    const std::string cell = text(column);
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
  Json cells_;
  const std::string& path_;
  int64_t line_;
};

}  // namespace

LabelledGraph read_citations(const std::string& folder) {
  const std::string nodes_path = folder + "/nodes.tsv";
  const std::string edges_path = folder + "/edges.tsv";
  const std::vector<Record> nodes = train::data::read_records(nodes_path);
  const int64_t count = std::ssize(nodes);
  std::vector<int32_t> labels(count, -1);
  std::vector<int32_t> train;
  std::vector<int32_t> test;
  std::vector<int32_t> rows;
  std::vector<int32_t> columns;
  std::vector<float> values;
  for (const Record& record : nodes) {
    const TableRow row(record, nodes_path);
    const int32_t node = row.number("node", count);
    if (labels[node] >= 0) row.refuse(formatted("node {} was listed before", node));
    labels[node] = row.number("label", 1 << 10);
    if (row.text("split") == "train") train.push_back(node);
    if (row.text("split") == "test") test.push_back(node);
    const std::vector<int32_t> words = row.numbers("words", 1 << 20);
    columns.insert(columns.end(), words.begin(), words.end());
    rows.resize(columns.size(), node);
    values.resize(columns.size(), 1.0F / words.size());
  }
  if (train.empty() || test.empty() || columns.empty()) {
    fail(Fault::file, "{} needs some words, and nodes whose split is train and test", nodes_path);
  }

  std::vector<Edge> edges;
  for (const Record& record : train::data::read_records(edges_path)) {
    const TableRow row(record, edges_path);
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
