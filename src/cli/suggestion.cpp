#include "cli/suggestion.h"

#include <algorithm>
#include <numeric>

#include "sprat/base/strings.h"

namespace sprat::cli {
namespace {

// How many letters of the two lie outside their longest common subsequence.
size_t letters_apart(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < b.size(); ++i) {
      const size_t above = row[i + 1];
      row[i + 1] = letter == b[i] ? diagonal : std::min(above, row[i]) + 1;
      diagonal = above;
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view typed, std::vector<std::string> names) {
  // One wrong letter, or two that changed places.
  constexpr size_t most_apart = 2;
  if (typed.size() <= most_apart || names.empty()) return {};
  const auto distance = [&](const std::string& name) {
    return name.starts_with(typed) ? 0 : letters_apart(typed, name);
  };
  const size_t least = distance(*std::ranges::min_element(names, {}, distance));
  if (least > most_apart) return {};
  std::erase_if(names, [&](const std::string& name) { return distance(name) != least; });
  return formatted("did you mean '{}'?", join(names, "' or '"));
}

}  // namespace sprat::cli
