#include "cli/ops/columns.h"

#include <algorithm>

namespace sprat::cli {

NameColumns::NameColumns(std::span<const Algorithm* const> algorithms) {
  for (const Algorithm* algorithm : algorithms) {
    op_width_ = std::max(op_width_, algorithm->op.size());
    name_width_ = std::max(name_width_, algorithm->name.size());
  }
}

std::string NameColumns::padded(std::string_view op, std::string_view name) const {
  return formatted("{:{}}  {:{}}  ", op, op_width_, name, name_width_);
}

std::string duration_text(double seconds) {
  constexpr std::string_view units[] = {"ns", "us", "ms", "s"};
  double value = seconds * 1e9;
  size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < std::size(units); ++unit) value /= 1000;
  return formatted("{:.{}f} {}", value, value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2, units[unit]);
}

}  // namespace sprat::cli
