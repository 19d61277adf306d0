#include "sprat/io/hub/paths.h"

#include <algorithm>
#include <span>

#include "sprat/base/strings.h"

namespace sprat::hub {

bool contains(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

std::string some_of(const Names& names) {
  constexpr size_t shown = 30;
  if (names.size() <= shown) return join(names);
  return formatted("{} and {} more", join(std::span(names).first(shown)), names.size() - shown);
}

bool stays_inside(std::string_view path) {
  return std::ranges::none_of(split(path, '/'), [](const std::string& part) {
    return part.empty() || part == "." || part == ".." || part.find('\0') != part.npos;
  });
}

bool is_hash(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == text.npos;
}

}  // namespace sprat::hub
