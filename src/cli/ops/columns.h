// What the tables of algorithms share.
#pragma once

#include <span>
#include <string>

#include "sprat/base/strings.h"
#include "sprat/ops/registry.h"

namespace sprat::cli {

/// The columns OPERATOR and ALGORITHM, each followed by a gap.
class NameColumns {
 public:
  explicit NameColumns(std::span<const Algorithm* const> algorithms);

  std::string heading() const { return padded("OPERATOR", "ALGORITHM"); }
  std::string of(const Algorithm& algorithm) const { return padded(algorithm.op, algorithm.name); }

 private:
  std::string padded(std::string_view op, std::string_view name) const;

  size_t op_width_ = 8;
  size_t name_width_ = 9;
};

/// Three digits and a unit, such as "41.5 us".
std::string duration_text(double seconds);

}  // namespace sprat::cli
