// Building messages, and taking text apart. Only fmt's small front header is included; its bulk is
// compiled once.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sprat {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

/// Like std::format, which g++ 12 lacks.
template <class... Args>
std::string formatted(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return format_arguments(pattern, fmt::make_format_args(arguments...));
}

/// The items of a range, each formatted, with `separator` between them.
template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += formatted("{}{}", before, item);
    before = separator;
  }
  return text;
}

/// The pieces of `text` between separators, empty ones included.
std::vector<std::string> split(std::string_view text, char separator);
/// Without the ASCII white space at its ends.
std::string_view trimmed(std::string_view text);
/// Changes ASCII letters only.
std::string lower_case(std::string_view text);

/// With a plural in s where it is due: "1 row", "3 rows".
std::string counted(int64_t count, std::string_view noun);

/// A size for people to read, in powers of ten: "269 MB", "1.3 GB".
std::string human_bytes(uint64_t bytes);

/// The value of an environment variable. An empty one counts as unset.
std::optional<std::string> environment(const char* name);

}  // namespace sprat
