#include "sprat/train/identity.h"

#include "sprat/base/strings.h"

namespace sprat::train {

std::string identity_json(const Identity& identity) {
  std::vector<std::string> members;
  for (const auto& [name, value] : identity) {
    members.push_back(json_quote(name) + ":" + json_quote(value));
  }
  return "{" + join(members, ",") + "}";
}

Identity identity_from(const Json& object) {
  Identity identity;
  for (const auto& [name, value] : object.members()) identity[name] = value.text();
  return identity;
}

std::vector<Difference> differences(const Identity& first, const Identity& second) {
  std::map<std::string, std::pair<std::string, std::string>> both;
  for (const auto& [name, value] : first) both[name].first = value;
  for (const auto& [name, value] : second) both[name].second = value;
  const auto shown = [](const std::string& value) { return value.empty() ? "unset" : value; };
  std::vector<Difference> found;
  for (const auto& [name, values] : both) {
    if (values.first == values.second) continue;
    found.push_back({name, shown(values.first), shown(values.second)});
  }
  return found;
}

}  // namespace sprat::train
