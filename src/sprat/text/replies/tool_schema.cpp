#include "sprat/text/replies/tool_schema.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/json.h"

namespace sprat::replies {
namespace {

// Makes references lead to where `standalone` puts the root. Returns whether there were any.
bool move_references(Schema& part) {
  if (!part.is_structured()) return false;
  bool found = false;
  for (Schema& child : part) found |= move_references(child);
  const Schema& reference = member_or_null(part, "$ref");
  if (!reference.is_string() || !reference.get<std::string>().starts_with('#')) return found;
  part["$ref"] = "#/$defs/parameters" + reference.get<std::string>().substr(1);
  return true;
}

}  // namespace

Schema parse_list(std::string_view text, std::string_view source) {
  constexpr size_t most_items = 4096;
  Schema list;
  try {
    list = parse_ordered(text.empty() ? "[]" : text, source);
  } catch (const Error& error) {
    fail(Fault::argument, "{}", error.what());  // a server would take Fault::resource for its own
  }
  if (!list.is_array()) fail(Fault::argument, "{} should be a JSON array", source);
  if (list.size() > most_items) {
    fail(Fault::argument, "{} has more than {} members", source, most_items);
  }
  return list;
}

const std::string& function_name(const Schema& item, std::string_view source) {
  const Schema& name = member_or_null(member_or_null(item, "function"), "name");
  if (!name.is_string()) fail(Fault::argument, "each of {} should have a function.name", source);
  return name.get_ref<const std::string&>();
}

const Schema& member_or_null(const Schema& object, const std::string& key) {
  static const Schema null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

ToolSchema::ToolSchema(std::string_view tool, const Schema& parameters)
    : source_(formatted("the parameters of the tool {}", json_quote(tool))), root_(parameters) {
  if (root_.is_null() || root_ == Schema::object()) {
    root_ = {{"properties", Schema::object()}, {"additionalProperties", false}};
  }
  if (!root_.is_object() || root_.emplace("type", "object").first.value() != "object") {
    fail(Fault::argument, R"({} should be a schema whose "type" is "object")", source_);
  }
}

const Schema& ToolSchema::resolved(const Schema& part) const {
  const Schema* at = &part;
  for (int hops = 0; hops < 64; ++hops) {
    const Schema &reference = member_or_null(*at, "$ref"), &all = member_or_null(*at, "allOf");
    if (reference.is_null() && all.size() != 1) return *at;
    refuse_beside(*at, reference.is_null() ? "allOf" : "$ref");
    try {
      at = reference.is_null()
               ? &all.at(0)
               : &root_.at(Schema::json_pointer(reference.get<std::string>().substr(1)));
    } catch (const Schema::exception&) {
      break;
    }
  }
  cannot_enforce(R"(a "$ref" that is no plain path to a schema)");
}

std::string ToolSchema::standalone(const Schema& part) const {
  Schema document = part.is_object() ? part : Schema::object();
  if (move_references(document)) {
    move_references((document["$defs"] = Schema::object())["parameters"] = root_);
  }
  return document.dump();
}

Grammar ToolSchema::whole() const { return Grammar::of_schema(root_.dump(), source_); }

Grammar ToolSchema::json_of(const Schema& part) const {
  return Grammar::of_schema(standalone(part), source_);
}

Grammar ToolSchema::text_of(const Schema& part, std::string_view end_marker) const {
  return Grammar::text_of_schema(standalone(part), source_, end_marker);
}

void ToolSchema::refuse(const Schema& part, std::initializer_list<const char*> keywords) const {
  for (const char* const keyword : keywords) {
    const Schema& value = member_or_null(part, keyword);
    const bool is_off =
        value.is_null() || (keyword == std::string_view("uniqueItems") && value == false);
    if (!is_off) cannot_enforce(json_quote(keyword));
  }
}

void ToolSchema::refuse_beside(const Schema& part, std::string_view keyword) const {
  constexpr std::string_view notes[] = {"title",    "description", "default",       "examples",
                                        "$comment", "$schema",     "$defs",         "definitions",
                                        "readOnly", "deprecated",  "discriminator", "writeOnly"};
  for (const auto& item : part.items()) {
    const std::string& key = item.key();
    const bool is_ours = key == "type" && &part == &root_;
    if (key == keyword || is_ours || std::ranges::count(notes, key) > 0) continue;
    cannot_enforce(formatted(R"({} beside "{}")", json_quote(key), keyword));
  }
}

void ToolSchema::cannot_enforce(std::string_view what) const {
  fail(Fault::unsupported,
       "{}: {} cannot be enforced in this model's syntax for calls; simplify the schema, or do "
       "not force a call",
       source_, what);
}

}  // namespace sprat::replies
