#include <algorithm>

#include "cli/ops/actions.h"
#include "cli/ops/columns.h"
#include "cli/terminal.h"
#include "sprat/base/json.h"

namespace sprat::cli {
namespace {

std::string algorithm_json(const Algorithm& algorithm) {
  return formatted(
      R"({{"operator": {}, "algorithm": {}, "device": "{}", "batch_invariant": {}, "plugin": {}}})",
      json_quote(algorithm.op), json_quote(algorithm.name), name_of(algorithm.device),
      algorithm.numerics.batch_invariant,
      algorithm.plugin.empty() ? "null" : json_quote(algorithm.plugin));
}

std::string remarks_on(const Algorithm& algorithm, const Algorithms& all) {
  const Algorithm* first_twin = *std::ranges::find_if(
      all, [&](const Algorithm* other) { return other->has_bits_of(algorithm); });
  std::vector<std::string> remarks;
  if (first_twin != &algorithm) remarks.push_back("same bits as " + first_twin->name);
  if (algorithm.numerics.rounds_activations) remarks.emplace_back("8-bit activations");
  if (!algorithm.numerics.batch_invariant) remarks.emplace_back("not batch-invariant");
  if (!algorithm.plugin.empty()) remarks.push_back("from " + printable(algorithm.plugin));
  return join(remarks);
}

}  // namespace

void list_algorithms(const Algorithms& algorithms, bool json) {
  if (json) {
    std::vector<std::string> objects;
    for (const Algorithm* algorithm : algorithms) objects.push_back(algorithm_json(*algorithm));
    return print(formatted("[\n  {}\n]\n", join(objects, ",\n  ")));
  }
  const NameColumns names(algorithms);
  print_heading(names.heading() + "DEVICE  REMARKS");
  for (const Algorithm* algorithm : algorithms) {
    std::string row = formatted("{}{:6}  {}", names.of(*algorithm), name_of(algorithm->device),
                                remarks_on(*algorithm, algorithms));
    row.erase(row.find_last_not_of(' ') + 1);
    print(row + "\n");
  }
}

}  // namespace sprat::cli
