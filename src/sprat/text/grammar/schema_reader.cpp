#include "sprat/text/grammar/schema_reader.h"

#include <algorithm>
#include <cstdlib>

#include "sprat/base/json.h"
#include "sprat/base/percent_decoding.h"
#include "sprat/base/utf8.h"
#include "sprat/text/grammar/formats.h"
#include "sprat/text/grammar/regex.h"

namespace sprat::grammars {
namespace {

using JsonKind = JsonTree::Kind;

// All the assertions of any draft that are not read below. Any other keyword is an annotation.
constexpr std::string_view unenforced_keywords[] = {"$dynamicRef",
                                                    "$recursiveRef",
                                                    "contains",
                                                    "dependencies",
                                                    "dependentRequired",
                                                    "dependentSchemas",
                                                    "disallow",
                                                    "divisibleBy",
                                                    "extends",
                                                    "if",
                                                    "not",
                                                    "unevaluatedItems",
                                                    "unevaluatedProperties"};

constexpr std::pair<std::string_view, unsigned> type_names[] = {
    {"null", types::null},       {"boolean", types::boolean},
    {"integer", types::integer}, {"number", types::integer | types::fraction},
    {"string", types::string},   {"array", types::array},
    {"object", types::object}};

}  // namespace

unsigned types::of(const JsonTree& value) {
  constexpr unsigned by_kind[] = {null, boolean, integer, string, array, object};
  if (value.kind == JsonKind::number && !value.number().fraction.empty()) return fraction;
  return by_kind[static_cast<int>(value.kind)];
}

SchemaReader::SchemaReader(std::string_view schema_json, std::string_view source, Budget& budget)
    : source_(source), budget_(budget), root_(JsonTree::parse(schema_json, source)) {}

const Schema* SchemaReader::read(std::string_view pointer) {
  const JsonTree* part = follow(pointer);
  if (part == nullptr) fail(Fault::argument, "{} has nothing at {}", source_, json_quote(pointer));
  const Schema* schema = schema_of(*part);
  for (size_t at = 0; at < unfilled_.size(); ++at) fill(*unfilled_[at]);
  unfilled_.clear();
  refuse_empty_cycles();
  return schema;
}

Schema& SchemaReader::add(const JsonTree& origin) {
  budget_.spend(sizeof(Schema) / 4);
  return schemas_.emplace_back(Schema{.origin = &origin});
}

std::string SchemaReader::where(const JsonTree& part) const {
  const std::string path = part.path();
  budget_.spend(path.size());
  return path.empty() ? source_ : source_ + ": " + path;
}

void SchemaReader::reject(const JsonTree& part, std::string_view expected) const {
  fail(Fault::argument, "{} should be {}, not {}", where(part), expected,
       repair_utf8(part.canonical().substr(0, 60)));
}

const JsonTree& SchemaReader::expect(const JsonTree& part, JsonKind kind) const {
  constexpr std::string_view names[] = {"null",     "true or false", "a number",
                                        "a string", "an array",      "an object"};
  if (part.kind != kind) reject(part, names[static_cast<int>(kind)]);
  return part;
}

int64_t SchemaReader::count_of(const JsonTree& part) const {
  if (types::of(part) != types::integer || part.number().negative) {
    reject(part, "a whole number that is not negative");
  }
  return static_cast<int64_t>(std::min(part.number().value(), 0x1p62));
}

const Schema* SchemaReader::schema_of(const JsonTree& part) {
  const Schema*& known = known_[&part];
  if (known == nullptr) known = unfilled_.emplace_back(&add(part));
  return known;
}

Schemas SchemaReader::schemas_of(const JsonTree& list) {
  Schemas schemas;
  for (const JsonTree& part : expect(list, JsonKind::array).children) {
    schemas.push_back(schema_of(part));
  }
  return schemas;
}

const Schema* SchemaReader::exactly(const JsonTree& value) {
  Schema& schema = add(value);
  schema.types = types::of(value);
  if (schema.types != types::array && schema.types != types::object) {
    read_values(schema, {&value, 1});
  }
  schema.item_count =
      schema.property_count = {std::ssize(value.children), std::ssize(value.children)};
  for (const JsonTree& child : value.children) {
    if (schema.types == types::array) {
      schema.prefix_items.push_back(exactly(child));
    } else {
      schema.required.push_back(child.key);
      schema.properties[child.key] = exactly(child);
    }
  }
  schema.property_order = schema.required;
  return &schema;
}

const JsonTree* SchemaReader::follow(std::string_view pointer) const {
  const JsonTree* part = root_.get();
  while (part != nullptr && !pointer.empty()) {
    if (pointer.front() != '/') return nullptr;
    std::string name;
    for (pointer.remove_prefix(1); !pointer.empty() && pointer.front() != '/';) {
      const bool is_escape = pointer.starts_with("~0") || pointer.starts_with("~1");
      name += pointer.starts_with("~1") ? '/' : pointer.front();
      pointer.remove_prefix(is_escape ? 2 : 1);
    }
    part = part->find(name);
  }
  return part;
}

const JsonTree& SchemaReader::target_of(const JsonTree& reference) const {
  const std::string& address = expect(reference, JsonKind::string).text;
  bool is_local = address == "#" || address.starts_with("#/");
  // Under an inner $id, "#" would mean that schema and not the root.
  for (const JsonTree* outer = reference.parent; outer != root_.get(); outer = outer->parent) {
    const JsonTree* id = outer->find("$id");
    if (id && id->kind == JsonKind::string && !id->text.starts_with('#')) is_local = false;
  }
  if (!is_local) {
    fail(Fault::unsupported,
         R"({} cannot be enforced; only references like "#/$defs/Name", under no inner $id, can)",
         where(reference));
  }
  const JsonTree* target = follow(percent_decoded(address.substr(1)));
  if (target == nullptr) reject(reference, "the path of a part of the schema");
  return *target;
}

const TextSet* SchemaReader::pattern_of(const std::string& pattern, const JsonTree& part) {
  const auto [entry, is_new] = patterns_.try_emplace(pattern);
  if (is_new) {
    budget_.turn_to(where(part));
    entry->second.automaton = texts_matching(pattern, budget_);
    budget_.turn_to(source_);
  }
  return &entry->second;
}

void SchemaReader::fill(Schema& schema) {
  const JsonTree& part = *schema.origin;
  if (part.kind == JsonKind::boolean) {
    if (part.text == "false") schema.types = 0;
    return;
  }
  if (part.kind != JsonKind::object) reject(part, "a schema, which is an object, true or false");
  for (const JsonTree& keyword : part.children) {
    if (std::ranges::count(unenforced_keywords, keyword.key) != 0) {
      fail(Fault::unsupported, "{} is a keyword that cannot be enforced; remove it",
           where(keyword));
    }
    read_general(schema, keyword);
    read_number(schema, keyword);
    read_string(schema, keyword);
    read_array(schema, keyword);
    read_object(schema, keyword);
  }
}

void SchemaReader::read_general(Schema& schema, const JsonTree& keyword) {
  const std::string& name = keyword.key;
  if (name == "type") read_types(schema, keyword);
  if (name == "const") read_values(schema, {&keyword, 1});
  if (name == "enum") read_values(schema, expect(keyword, JsonKind::array).children);
  if (name == "$ref") schema.all_of.push_back(schema_of(target_of(keyword)));
  if (name != "allOf" && name != "anyOf" && name != "oneOf") return;
  Schema& group = add(keyword);
  (name == "allOf" ? group.all_of : group.options) = schemas_of(keyword);
  if (keyword.children.empty()) reject(keyword, "a list of one schema or more");
  group.exclusive = name == "oneOf";
  schema.all_of.push_back(&group);
}

void SchemaReader::read_types(Schema& schema, const JsonTree& keyword) const {
  schema.types = 0;
  const bool is_list = keyword.kind == JsonKind::array;
  for (const JsonTree& type : is_list ? std::span(keyword.children) : std::span(&keyword, 1)) {
    const auto* found = std::ranges::find(type_names, expect(type, JsonKind::string).text,
                                          [](const auto& entry) { return entry.first; });
    if (found == std::end(type_names)) {
      reject(type, "one of object, array, string, number, integer, boolean and null");
    }
    schema.types |= found->second;
  }
}

void SchemaReader::read_values(Schema& schema, std::span<const JsonTree> values) {
  std::map<std::string, Schema::Value> kept;
  for (const JsonTree& value : values) {
    std::string text = value.canonical();
    budget_.spend(32 + text.size());
    if (schema.values && !schema.values->contains(text)) continue;
    const bool is_scalar = value.kind != JsonKind::array && value.kind != JsonKind::object;
    kept[std::move(text)] = {&value, is_scalar ? nullptr : exactly(value)};
  }
  schema.values = std::move(kept);
}

void SchemaReader::read_number(Schema& schema, const JsonTree& keyword) const {
  const std::string& name = keyword.key;
  if (name == "multipleOf") {
    const Decimal step = expect(keyword, JsonKind::number).number();
    if (step <= Decimal()) reject(keyword, "above zero");
    if (std::strtod((step.whole + step.fraction).c_str(), nullptr) > NumberRules::largest_step) {
      fail(Fault::unsupported, "{} cannot be enforced; its digits may come to {} at most",
           where(keyword), NumberRules::largest_step);
    }
    schema.numbers.steps.push_back(step);
  }
  const bool is_upper = name == "maximum" || name == "exclusiveMaximum";
  if (!is_upper && name != "minimum" && name != "exclusiveMinimum") return;
  const bool exclusive = name.starts_with("exclusive");
  const JsonTree* value = &keyword;
  if (exclusive && keyword.kind == JsonKind::boolean) {  // as in draft 4 and OpenAPI 3.0
    value = keyword.parent->find(is_upper ? "maximum" : "minimum");
    if (value == nullptr || keyword.text == "false") return;
  }
  schema.numbers.bounds.push_back({expect(*value, JsonKind::number).number(), is_upper, exclusive});
}

void SchemaReader::read_string(Schema& schema, const JsonTree& keyword) {
  const std::string& name = keyword.key;
  if (name == "minLength") schema.length.least = count_of(keyword);
  if (name == "maxLength") schema.length.most = count_of(keyword);
  if (name == "format") read_format(schema, expect(keyword, JsonKind::string));
  if (name == "pattern") {
    schema.texts.push_back(pattern_of(expect(keyword, JsonKind::string).text, keyword));
  }
}

void SchemaReader::read_format(Schema& schema, const JsonTree& keyword) {
  const std::string& name = keyword.text;
  if (name == "int32" || name == "int64") {
    const std::string limit = name == "int32" ? "2147483648" : "9223372036854775808";
    schema.numbers.bounds.push_back({.value = Decimal::parse("-" + limit)});
    schema.numbers.bounds.push_back({Decimal::parse(limit), /*is_upper=*/true, /*exclusive=*/true});
  }
  const auto [entry, is_new] = formats_.try_emplace(name);
  if (is_new) entry->second = texts_of_format(name, budget_);
  if (entry->second) {
    schema.texts.push_back(&*entry->second);
  } else {
    schema.unknown_format = &keyword;
  }
}

void SchemaReader::read_array(Schema& schema, const JsonTree& keyword) {
  const std::string& name = keyword.key;
  if (name == "minItems") schema.item_count.least = count_of(keyword);
  if (name == "maxItems") schema.item_count.most = count_of(keyword);
  if (name == "uniqueItems" && expect(keyword, JsonKind::boolean).text == "true") {
    schema.unique_items = &keyword;
  }
  // Before 2020, a list in `items` was the prefix, and `additionalItems` was for the rest.
  const JsonTree* items = keyword.parent->find("items");
  const bool is_old =
      items != nullptr && items->kind == JsonKind::array && !keyword.parent->find("prefixItems");
  if (name == (is_old ? "items" : "prefixItems")) schema.prefix_items = schemas_of(keyword);
  if (name == (is_old ? "additionalItems" : "items")) schema.items = schema_of(keyword);
}

void SchemaReader::read_object(Schema& schema, const JsonTree& keyword) {
  const std::string& name = keyword.key;
  if (name == "minProperties") schema.property_count.least = count_of(keyword);
  if (name == "maxProperties") schema.property_count.most = count_of(keyword);
  if (name == "additionalProperties") schema.additional_properties = schema_of(keyword);
  if (name == "propertyNames") schema.property_names = schema_of(keyword);
  if (name == "required") {
    for (const JsonTree& item : expect(keyword, JsonKind::array).children) {
      schema.required.push_back(expect(item, JsonKind::string).text);
    }
  } else if (name == "properties") {
    for (const JsonTree& member : expect(keyword, JsonKind::object).children) {
      schema.property_order.push_back(member.key);
      schema.properties[member.key] = schema_of(member);
    }
  } else if (name == "patternProperties") {
    for (const JsonTree& member : expect(keyword, JsonKind::object).children) {
      schema.pattern_properties.push_back(
          {&pattern_of(member.key, member)->automaton, schema_of(member)});
    }
  }
}

// A schema that reaches itself without entering an array or an object has no meaning. Those that
// lead to no such cycle are peeled off, as in a topological sort.
void SchemaReader::refuse_empty_cycles() const {
  std::map<const Schema*, size_t> waiting;
  std::map<const Schema*, Schemas> users;
  Schemas sound;
  for (const Schema& schema : schemas_) {
    for (const Schema* part : schema.all_of) users[part].push_back(&schema);
    for (const Schema* part : schema.options) users[part].push_back(&schema);
    waiting[&schema] = schema.all_of.size() + schema.options.size();
    if (waiting[&schema] == 0) sound.push_back(&schema);
  }
  for (size_t at = 0; at < sound.size(); ++at) {
    for (const Schema* user : users[sound[at]]) {
      if (--waiting[user] == 0) sound.push_back(user);
    }
  }
  for (const Schema& schema : schemas_) {
    if (waiting[&schema] == 0) continue;
    fail(Fault::argument,
         "{} leads to a $ref that refers to itself, with no array or object between",
         where(*schema.origin));
  }
}

}  // namespace sprat::grammars
