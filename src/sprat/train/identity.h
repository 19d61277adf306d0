#pragma once

#include <map>
#include <string>
#include <vector>

#include "sprat/base/json.h"

namespace sprat::train {

/// What a resumed run must share with the first, and each rank with the others, by name. A flag
/// such as {"--rank", "8"} is reported with both values, and anything else, such as {"the training
/// data", DIGEST}, as changed.
using Identity = std::map<std::string, std::string>;

std::string identity_json(const Identity& identity);
Identity identity_from(const Json& object);

struct Difference {
  std::string name;
  /// Each is "unset" if it is absent.
  std::string first;
  std::string second;

  bool is_flag() const { return name.starts_with("--"); }
};

std::vector<Difference> differences(const Identity& first, const Identity& second);

}  // namespace sprat::train
