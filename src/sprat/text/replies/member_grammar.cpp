#include "sprat/text/replies/member_grammar.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "sprat/base/json.h"
#include "sprat/base/strings.h"
#include "sprat/text/replies/marker.h"

namespace sprat::replies {
namespace {

constexpr size_t most_members = 500;

std::string key_text(const ToolSchema& schema, const std::string& key,
                     const MemberSpelling& spelling) {
  const bool is_plain = key.find_first_of(":=,{}[]()<\"'\n") == std::string::npos && !key.empty() &&
                        trimmed(key) == key;
  if (!is_plain && !spelling.quote.empty()) {
    return spelt(spelling.key,
                 spelling.quote == "\"" ? json_quote(key) : spelling.quote + key + spelling.quote);
  }
  std::string text = spelt(spelling.key, key);
  if (match({spelling.key}, text, true).capture != key) {
    schema.cannot_enforce("the property " + json_quote(key));
  }
  return text;
}

// The properties, and then what is required without being described.
std::vector<std::string> keys_of(const Schema& object, bool is_sorted) {
  std::vector<std::string> keys;
  const Schema& properties = member_or_null(object, "properties");
  for (const auto& item : properties.items()) keys.push_back(item.key());
  for (const Schema& key : member_or_null(object, "required")) {
    if (key.is_string() && !properties.contains(key)) keys.push_back(key.get<std::string>());
  }
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  const auto precedes = [&](const std::string& left, const std::string& right) {
    return std::ranges::lexicographical_compare(left, right, {}, lower, lower);
  };
  if (is_sorted) std::ranges::stable_sort(keys, precedes);
  return keys;
}

// Any number of members whose keys the model chooses.
Grammar free_members(const Schema& values, const MemberSpelling& spelling) {
  const auto value = spelling.value(values);
  if (!value) return Grammar::literal("");
  const size_t place = spelling.key.find('@');
  const Grammar key =
      Grammar::text_of_schema(R"({"type": "string", "pattern": "^[A-Za-z0-9_./-]{1,64}$"})",
                              "a key", spelling.key.substr(place + 1));
  const Grammar member =
      Grammar::sequence({Grammar::literal(spelling.key.substr(0, place)), key, *value});
  return optionally(
      Grammar::sequence({member, Grammar::repeat(enclosed(spelling.separator, member, ""), 0)}));
}

}  // namespace

Grammar optionally(const Grammar& part) { return Grammar::repeat(part, 0, 1); }

Grammar enclosed(std::string_view opens, const Grammar& part, std::string_view closes) {
  return Grammar::sequence({Grammar::literal(opens), part, Grammar::literal(closes)});
}

std::optional<Grammar> member_grammar(const ToolSchema& schema, const Schema& object,
                                      const MemberSpelling& spelling) {
  const Schema& own = schema.resolved(object);
  schema.refuse(own, {"allOf", "anyOf", "oneOf", "not", "if", "enum", "const", "patternProperties",
                      "propertyNames", "minProperties", "maxProperties", "dependentRequired",
                      "dependentSchemas", "dependencies", "unevaluatedProperties"});
  const Schema& others = member_or_null(own, "additionalProperties");
  const std::vector<std::string> keys = keys_of(own, spelling.is_sorted);
  if (keys.size() > most_members) {
    schema.cannot_enforce(formatted(R"("properties" with more than {} members)", most_members));
  }
  const bool is_free = others.is_null() ? !own.contains("properties") : others != false;
  if (keys.empty() && is_free) return free_members(others, spelling);

  // Built from the end: `first` starts the members, and `rest` follows one that was written.
  Grammar first = Grammar::literal(""), rest = first;
  const Schema &properties = member_or_null(own, "properties"),
               &required = member_or_null(own, "required");
  for (const std::string& key : std::views::reverse(keys)) {
    const Schema& part = properties.contains(key) ? properties.at(key) : others;
    const bool is_required = std::find(required.begin(), required.end(), key) != required.end();
    const auto value = part == false ? std::nullopt : spelling.value(part);
    if (!value && is_required) return std::nullopt;
    if (!value) continue;
    const Grammar here =
        Grammar::sequence({Grammar::literal(key_text(schema, key, spelling)), *value, rest});
    const Grammar separated = enclosed(spelling.separator, here, "");
    first = is_required ? here : Grammar::choice({here, first});
    rest = is_required ? separated : Grammar::choice({separated, rest});
  }
  return first;
}

}  // namespace sprat::replies
