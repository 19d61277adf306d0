#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

namespace sprat::cli {

/// The times that an earlier `sprat ops bench --csv` printed, even after a spreadsheet has saved
/// them again. Columns are found by their names.
class Baseline {
 public:
  /// The operator, algorithm, device and case.
  using Key = std::array<std::string, 4>;

  explicit Baseline(const std::string& path);

  std::optional<double> nanoseconds(const Key& key) const;

 private:
  std::map<Key, double> times_;
};

}  // namespace sprat::cli
