// Rows of numbers, as programs and spreadsheets write them.
#pragma once

#include <string>
#include <vector>

namespace sprat::train::data {

struct NumberRows {
  /// At least one row, laid end to end. All are finite.
  std::vector<float> values;
  /// The names in a table's header, if it has one.
  std::vector<std::string> header;
};

/// From a JSON array of rows, or CSV with or without a header. Each row must have `width` numbers.
/// `source` names the text in errors.
NumberRows read_number_rows(std::string_view bytes, int64_t width, const std::string& source);

}  // namespace sprat::train::data
