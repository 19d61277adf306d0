#include "lab/core/drawing.h"

#include <algorithm>

#include "sprat/base/strings.h"

namespace sprat::lab {
namespace {

std::string body_of(const Table& table) {
  std::vector<Words> rows = table.rows;
  if (!table.header.empty()) rows.insert(rows.begin(), table.header);
  std::vector<size_t> widths;
  for (const Words& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Words& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      text += formatted("  {:{}}", row[i], i + 1 < row.size() ? widths[i] : 0);
    }
    text += '\n';
  }
  return text;
}

std::string body_of(const Text& text) { return text.text + '\n'; }

std::string body_of(const auto& /*panel*/) { return ""; }

}  // namespace

std::string drawn(const Panel& panel) {
  return std::visit([](const auto& shown) { return shown.title + '\n' + body_of(shown); }, panel);
}

}  // namespace sprat::lab
