#define FMT_HEADER_ONLY
#include "sprat/base/strings.h"

#include <fmt/format.h>

#include <cstdlib>

namespace sprat {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string counted(int64_t count, std::string_view noun) {
  return formatted("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string human_bytes(uint64_t bytes) {
  if (bytes < 1000) return formatted("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1000;
  std::string_view prefixes = "kMGTPE";
  for (; size >= 999.5; size /= 1000) prefixes.remove_prefix(1);
  return formatted("{:.{}f} {}B", size, size < 9.95 ? 1 : 0, prefixes.front());
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace sprat
