// Python's two languages for filling in a text.
#pragma once

#include "sprat/text/jinja/value.h"

namespace sprat::jinja {

/// `pattern % values`.
Value percent_format(Value pattern, Value values);
/// `pattern.format(...)`.
Value brace_format(Value pattern, const Arguments& arguments);

/// How to write one value: what follows the colon in "{:>8.2f}".
struct FormatSpec {
  std::string_view fill = " ";
  char align = 0;
  char sign = 0;
  bool alternate = false;
  int64_t width = 0;
  char grouping = 0;
  std::optional<int64_t> precision;
  /// The fewest digits of an integer, which only `%` can ask for.
  int64_t digits = 0;
  char type = 0;
};

void write_formatted(TextBuilder& out, Value value, const FormatSpec& spec);

}  // namespace sprat::jinja
