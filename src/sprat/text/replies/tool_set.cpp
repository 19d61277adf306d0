#include "sprat/text/replies/tool_set.h"

#include "sprat/base/error.h"

namespace sprat::replies {
namespace {

Json member_of(const Json& value, std::string_view key) {
  return value.is_object() ? value[key] : Json();
}

unsigned types_named(const Json& name) {
  constexpr std::pair<std::string_view, unsigned> names[] = {
      {"string", Types::text},     {"number", Types::integer | Types::fraction},
      {"integer", Types::integer}, {"boolean", Types::boolean},
      {"null", Types::null},       {"array", Types::array},
      {"object", Types::object}};
  for (const auto& [known, types] : names) {
    if (name.is_text() && name.text() == known) return types;
  }
  return Types::any;
}

template <class TypesOf>
unsigned types_of_any(const Json& list, TypesOf types_of) {
  if (!list.is_array()) return Types::any;
  unsigned types = 0;
  for (const Json& item : list.items()) types |= types_of(item);
  return types;
}

// Follows references and alternatives, for a bounded number of steps since they may form a cycle.
class TypeFinder {
 public:
  explicit TypeFinder(Json root) : root_(std::move(root)) {}

  /// Those of `schema` itself, or with a `key`, those of that property.
  unsigned find(const Json& schema, const std::string_view* key) {
    if (!schema.is_object() || --steps_ < 0) return Types::any;
    unsigned types = key ? find(member_of(schema["properties"], *key), nullptr) : own(schema);
    if (key && !member_of(schema["properties"], *key).present()) {
      types = find(schema["additionalProperties"], nullptr);
    }
    const auto of_part = [&](const Json& part) { return find(part, key); };
    types &= types_of_any(schema["anyOf"], of_part) & types_of_any(schema["oneOf"], of_part);
    if (schema["allOf"].is_array()) {
      for (const Json& part : schema["allOf"].items()) types &= of_part(part);
    }
    return types & of_part(target(schema["$ref"]));
  }

 private:
  static unsigned own(const Json& schema) {
    const auto of_value = [](const Json& value) { return Types::of(value.dump()); };
    const Json type = schema["type"];
    unsigned types = type.is_array() ? types_of_any(type, types_named) : types_named(type);
    if (schema["nullable"].is_boolean() && schema["nullable"].boolean()) types |= Types::null;
    if (schema["const"].present()) types &= of_value(schema["const"]);
    return types & types_of_any(schema["enum"], of_value);
  }

  Json target(const Json& reference) const {
    if (!reference.is_text() || !reference.text().starts_with('#')) return {};
    Json found = root_;
    for (std::string_view path = std::string_view(reference.text()).substr(1); !path.empty();) {
      const size_t end = std::min(path.find('/', 1), path.size());
      found = member_of(found, path.substr(1, end - 1));
      path.remove_prefix(end);
    }
    return found;
  }

  Json root_;
  int steps_ = 200;
};

}  // namespace

unsigned Types::of(std::string_view json) {
  switch (json.front()) {
    case '"': return text;
    case '[': return array;
    case '{': return object;
    case 'n': return null;
    case 't':
    case 'f': return boolean;
    default: return json.find_first_of(".eE") == std::string_view::npos ? integer : fraction;
  }
}

ToolSet::ToolSet(std::string_view tools) {
  if (tools.empty()) return;
  try {
    for (const Json& tool : Json::parse(tools, "tools").items()) {
      const Json function = member_of(tool, "function"), name = member_of(function, "name");
      if (name.is_text()) parameters_.emplace(name.text(), function["parameters"]);
    }
  } catch (const Error&) {
    parameters_.clear();  // the template has the first say about such tools
  }
}

unsigned ToolSet::types_of(std::string_view function, std::string_view key) const {
  const auto found = parameters_.find(function);
  if (found == parameters_.end()) return Types::any;
  return TypeFinder(found->second).find(found->second, &key);
}

}  // namespace sprat::replies
