#include "sprat/text/replies/gemma_grammar.h"

#include <algorithm>
#include <map>

#include "sprat/text/replies/member_grammar.h"
#include "sprat/text/replies/syntax.h"

namespace sprat::replies {
namespace {

// A recursive schema is unrolled this far. Each object, array and choice counts.
constexpr int deepest_gemma_value = 24;
constexpr size_t most_gemma_values = 20'000;

std::string in_gemma(const Schema& value) {
  const std::string quote(gemma_quote);
  if (value.is_string()) return quote + value.get<std::string>() + quote;
  if (!value.is_structured()) return value.dump();
  std::string text;
  for (const auto& item : value.items()) {
    text += (text.empty() ? "" : ",") + (value.is_object() ? item.key() + ":" : "");
    text += in_gemma(item.value());
  }
  return value.is_object() ? "{" + text + "}" : "[" + text + "]";
}

class GemmaValues {
 public:
  explicit GemmaValues(const ToolSchema& schema) : schema_(schema) {}

  std::optional<Grammar> object(const Schema& part, int depth) {
    const auto members =
        member_grammar(schema_, part,
                       {.separator = ",",
                        .key = "@:",
                        .quote = std::string(gemma_quote),
                        .is_sorted = true,
                        .value = [&](const Schema& member) { return value(member, depth + 1); }});
    return members ? std::optional(enclosed("{", *members, "}")) : std::nullopt;
  }

 private:
  // Nothing if no value fits within the depth that is left.
  std::optional<Grammar> value(const Schema& given, int depth) {
    const Schema& part = schema_.resolved(given);
    if (depth > deepest_gemma_value || part == false) return std::nullopt;
    if (const auto known = known_.find({&part, depth}); known != known_.end()) return known->second;
    if (known_.size() > most_gemma_values) schema_.cannot_enforce("a schema of this size");
    std::vector<Grammar> options;
    for (const auto& option : options_of(part, depth)) {
      if (option) options.push_back(*option);
    }
    return known_[{&part, depth}] =
               options.empty() ? std::nullopt : std::optional(Grammar::choice(options));
  }

  std::vector<std::optional<Grammar>> options_of(const Schema& part, int depth) {
    std::vector<std::optional<Grammar>> options;
    if (part.contains("enum") || part.contains("const")) {
      const Grammar json = schema_.json_of(part);  // other keywords may rule some out
      const Schema listed = part.contains("enum") ? part["enum"] : Schema::array({part["const"]});
      for (const Schema& one : listed) {
        if (json.accepts(one.dump())) options.emplace_back(Grammar::literal(in_gemma(one)));
      }
      return options;
    }
    // The check of the whole schema has shown that the branches of a oneOf exclude each other.
    for (const char* const keyword : {"anyOf", "oneOf"}) {
      if (!part.contains(keyword)) continue;
      schema_.refuse_beside(part, keyword);
      for (const Schema& branch : part[keyword]) options.push_back(value(branch, depth + 1));
      return options;
    }
    schema_.refuse(part, {"allOf", "not", "if"});
    static const Schema all = {"string", "number", "boolean", "null", "array", "object"};
    for (const Schema& type : part.contains("type") ? part["type"] : all) {
      options.push_back(type == "object"  ? object(part, depth)
                        : type == "array" ? array(part, depth)
                                          : scalar(part, type));
    }
    return options;
  }

  std::optional<Grammar> array(const Schema& part, int depth) {
    schema_.refuse(part, {"prefixItems", "contains", "uniqueItems", "unevaluatedItems"});
    const Schema& items = member_or_null(part, "items");
    if (items.is_array()) schema_.cannot_enforce(R"("items" with a list)");
    const auto count = [&](const char* keyword) {
      const Schema& number = member_or_null(part, keyword);
      if (!number.is_number()) return std::optional<int64_t>();
      return std::optional(static_cast<int64_t>(std::clamp(number.get<double>(), 0.0, 1e15)));
    };
    const int64_t least = count("minItems").value_or(0);
    std::optional<int64_t> most = count("maxItems");
    const auto item = most == 0 ? std::nullopt : value(items, depth + 1);
    if (most && *most < least) return std::nullopt;
    if (!item) return least == 0 ? std::optional(Grammar::literal("[]")) : std::nullopt;
    if (most) --*most;
    const Grammar list = Grammar::sequence(
        {*item, Grammar::repeat(enclosed(",", *item, ""), std::max<int64_t>(least - 1, 0), most)});
    return enclosed("[", least == 0 ? optionally(list) : list, "]");
  }

  std::optional<Grammar> scalar(const Schema& part, const Schema& type) const {
    if (type == "null") {  // the template prints Python's word
      return Grammar::choice({Grammar::literal("null"), Grammar::literal("None")});
    }
    Schema narrowed = part.is_object() ? part : Schema::object();
    narrowed["type"] = type;
    if (type != "string") return schema_.json_of(narrowed);
    return enclosed(gemma_quote, schema_.text_of(narrowed, gemma_quote), "");
  }

  const ToolSchema& schema_;
  std::map<std::pair<const Schema*, int>, std::optional<Grammar>> known_;
};

}  // namespace

Grammar gemma_arguments(const ToolSchema& schema) {
  const std::optional<Grammar> arguments = GemmaValues(schema).object(schema.root(), 0);
  if (!arguments) schema.cannot_enforce(R"("required" members nested this deep)");
  return *arguments;
}

}  // namespace sprat::replies
