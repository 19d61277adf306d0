#include "sprat/text/grammar/schema_compiler.h"

#include <algorithm>
#include <utility>

#include "sprat/base/json.h"
#include "sprat/text/grammar/conjunction.h"
#include "sprat/text/grammar/exclusion.h"
#include "sprat/text/grammar/json_syntax.h"
#include "sprat/text/grammar/schema_reader.h"
#include "sprat/text/grammar/text_scanner.h"

namespace sprat::grammars {
namespace {

// Each conjunction becomes one choice, which is filled from a queue. So recursive schemas make
// cycles, and deep ones need no stack.
class SchemaCompiler {
 public:
  SchemaCompiler(Graph& graph, std::string_view schema_json, std::string_view source)
      : graph_(graph),
        source_(source),
        budget_(source_),
        reader_(schema_json, source, budget_),
        syntax_(graph) {}

  const Node* compile(std::string_view pointer, std::optional<std::string_view> end_marker) {
    const Schema* schema = reader_.read(pointer);
    if (end_marker) bare_texts_ = text_before(*end_marker, budget_);
    const Node* root = node_of({{schema}, budget_}, end_marker.has_value());
    for (; !queue_.empty(); queue_.pop_front()) {
      const auto& [value, bare, node] = queue_.front();
      budget_.turn_to(value.parts().empty() ? source_ : where(value));
      node->parts = value.undecided() ? options_of(value, bare) : forms_of(value, bare);
    }
    if (!graph_.prune(root)) {
      fail(Fault::argument, "no value can be written that fits {}; its keywords conflict",
           reader_.where(*schema->origin));
    }
    return root;
  }

 private:
  struct Task {
    Conjunction value;
    bool bare;
    Node* node;
  };
  // The names that a kind of undeclared property may have, and what its value must fit.
  struct Extra {
    Automaton names;
    Schemas schemas;
    /// Whether a pattern of the schema in hand matches them, and whether that of any schema does.
    bool matched_here = false;
    bool matched = false;
  };

  std::string where(const Conjunction& value) const {
    return reader_.where(*value.parts().front()->origin);
  }

  [[noreturn]] void refuse(const JsonTree& keyword, std::string_view reason) const {
    fail(Fault::unsupported, "{} cannot be enforced; {}", reader_.where(keyword), reason);
  }

  const Node* node_of(const Conjunction& value, bool bare = false) {
    budget_.spend(256);  // for the nodes that will surround it too
    Node*& node = nodes_[{value.parts(), bare}];
    if (node == nullptr) queue_.push_back({value, bare, node = graph_.choice()});
    return node;
  }

  Nodes options_of(const Conjunction& value, bool bare) {
    const Schema& choice = *value.undecided();
    std::vector<Conjunction> options;
    for (const Schema* option : choice.options) options.push_back(value.with(option));
    Nodes nodes;
    for (size_t at = 0; at < options.size(); ++at) {
      std::set<std::string> written;
      for (size_t other = 0; choice.exclusive && other < options.size(); ++other) {
        if (other == at) continue;
        auto proof = prove_exclusion(options[at], options[other], budget_);
        if (!proof) {
          refuse(*choice.origin,
                 formatted("a value might fit both options {} and {}, so use anyOf, "
                           "or give each a property with its own const",
                           at, other));
        }
        written.merge(*proof);
      }
      nodes.push_back(node_of(
          written.empty() ? options[at] : value.with(requiring(*choice.options[at], written)),
          bare));
    }
    return nodes;
  }

  // Made once, or a recursive schema would never meet the same conjunction again.
  const Schema* requiring(const Schema& option, const std::set<std::string>& names) {
    const Schema*& known = requiring_[{&option, names}];
    if (known != nullptr) return known;
    Schema& schema = reader_.add(*option.origin);
    schema.all_of = {&option};
    schema.required.assign(names.begin(), names.end());
    return known = &schema;
  }

  Nodes forms_of(const Conjunction& value, bool bare) {
    if (const auto values = value.values()) return listed_forms(value, *values, bare);
    const unsigned allowed = value.types();
    Nodes forms;
    if (allowed & types::null) forms.push_back(syntax_.words({"null"}));
    if (allowed & types::boolean) forms.push_back(syntax_.words({"true", "false"}));
    if (allowed & types::integer) {
      const bool integers_only = (allowed & types::fraction) == 0;
      forms.push_back(leaf(number_texts(value.numbers(), integers_only, budget_), Spelling::plain));
    }
    if (allowed & types::string) {
      TextSet texts = texts_of(value);
      if (bare) texts.automaton = intersection(texts.automaton, bare_texts_, budget_);
      forms.push_back(leaf(std::move(texts), bare ? Spelling::plain : Spelling::json));
    }
    if (allowed & types::array) forms.push_back(array_of(value));
    if (allowed & types::object) forms.push_back(object_of(value));
    return forms;
  }

  Nodes listed_forms(const Conjunction& value, const std::vector<Schema::Value>& values,
                     bool bare) {
    Nodes forms;
    std::vector<std::string> words;
    for (const auto& [json, exactly] : fitting(value, values)) {
      if (exactly != nullptr) {
        const Conjunction exact = Conjunction({exactly}, budget_) & value;
        forms.push_back(exactly->types == types::array ? array_of(exact) : object_of(exact));
      } else if (!bare || json->kind != JsonTree::Kind::string) {
        words.push_back(json->canonical());
      } else if (bare_texts_.accepts(characters_of(json->text))) {
        words.push_back(json->text);
      }
    }
    forms.push_back(syntax_.words(std::move(words)));
    return forms;
  }

  // Without the strings and numbers that another keyword rules out.
  std::vector<Schema::Value> fitting(const Conjunction& value, std::vector<Schema::Value> values) {
    const NumberRules numbers = value.numbers();
    std::optional<TextSet> texts;
    std::erase_if(values, [&](const Schema::Value& one) {
      const JsonTree& json = *one.json;
      if (json.kind == JsonTree::Kind::number) return !numbers.admit(json.number(), budget_);
      if (json.kind != JsonTree::Kind::string) return false;
      if (!texts) texts = texts_of(value);
      return !texts->has(json.text);
    });
    return values;
  }

  const Node* leaf(TextSet texts, Spelling spelling) {
    return graph_.leaf(text_scanner(std::move(texts), spelling, budget_));
  }

  TextSet texts_of(const Conjunction& value) const {
    for (const Schema* part : value.parts()) {
      if (const JsonTree* format = part->unknown_format) {
        refuse(*format, formatted("{} is not a known format, so use a pattern",
                                  json_quote(format->text.substr(0, 60))));
      }
    }
    return value.texts();
  }

  const Node* array_of(const Conjunction& value) {
    const Counts count = value.counts(&Schema::item_count);
    if (count.most < count.least) return graph_.choice();
    int64_t prefix = 0;
    for (const Schema* part : value.parts()) {
      prefix = std::max(prefix, std::min<int64_t>(std::ssize(part->prefix_items), count.most));
    }
    for (const Schema* part : value.parts()) {
      if (part->unique_items && count.most > 1) return set_of(value, prefix, *part->unique_items);
    }
    JsonSyntax::Elements items = {.gapless = true, .other_count = count.after(prefix)};
    for (int64_t at = 0; at < prefix; ++at) {
      items.ordered.push_back({node_of(value.item(at)), at < count.least});
    }
    if (count.most > prefix) items.other = node_of(value.item(prefix));
    return syntax_.array(items);
  }

  // Items that come in the order of their enum cannot repeat.
  const Node* set_of(const Conjunction& value, int64_t prefix, const JsonTree& keyword) {
    const Counts count = value.counts(&Schema::item_count);
    const Conjunction item = value.item(prefix);
    auto values = item.undecided() ? std::nullopt : item.values();
    if (!values || prefix > 0 || count.least > 1 || count.most < std::ssize(*values)) {
      refuse(keyword, "it can only where the items are an enum and any number of them will do");
    }
    std::ranges::sort(*values, {}, &Schema::Value::json);
    JsonSyntax::Elements items = {.may_be_empty = count.least == 0};
    for (const Schema::Value& one : *values) {
      budget_.spend(256);
      items.ordered.push_back({graph_.choice(listed_forms(item, {one}, false))});
    }
    return syntax_.array(items);
  }

  const Node* object_of(const Conjunction& value) {
    const Counts count = value.counts(&Schema::property_count);
    const std::set<std::string> required = value.required();
    const std::vector<std::string> declared = value.property_order();
    const std::optional<TextSet> names = names_of(value);
    const bool is_full = count.most == std::ssize(required);
    if (count.most < std::max<int64_t>(count.least, std::ssize(required))) return graph_.choice();

    JsonSyntax::Elements members = {.may_be_empty = count.least == 0};
    for (const std::string& name : declared) {
      if (is_full && !required.contains(name)) continue;
      const Node* key =
          names && !names->has(name) ? graph_.choice() : syntax_.words({json_quote(name)});
      members.ordered.push_back(
          {syntax_.member(key, node_of(value.property(name))), required.contains(name)});
    }
    members.other_count = Counts{0, count.most}.after(std::ssize(members.ordered));
    if (members.other_count.most < 0) {
      refuse_count(value, "maxProperties", "it is below the number of properties declared");
    }
    if (count.least > std::max<int64_t>(std::ssize(required), 1)) {
      refuse_count(value, "minProperties", "it is above 1 and above the number required");
    }
    if (members.other_count.most > 0) {
      members.other = graph_.choice(extra_members(value, declared, names.value_or(TextSet())));
    }
    return syntax_.object(members);
  }

  void refuse_count(const Conjunction& value, std::string_view name,
                    std::string_view reason) const {
    for (const Schema* part : value.parts()) {
      if (const JsonTree* keyword = part->origin->find(name)) refuse(*keyword, reason);
    }
    budget_.give_up();
  }

  // What propertyNames allows.
  std::optional<TextSet> names_of(const Conjunction& value) {
    Schemas schemas;
    for (const Schema* part : value.parts()) schemas.push_back(part->property_names);
    const Conjunction name(schemas, budget_);
    if (name.parts().empty()) return std::nullopt;
    if (name.undecided()) refuse(*name.undecided()->origin, "propertyNames must have no options");
    const auto values = name.values();
    if (!values && (name.types() & types::string) != 0) return texts_of(name);
    std::vector<std::string> words;
    for (const Schema::Value& one : fitting(name, values.value_or(std::vector<Schema::Value>()))) {
      if (one.json->kind == JsonTree::Kind::string) words.push_back(one.json->text);
    }
    return TextSet{any_of_words(words, budget_)};
  }

  // A schema that lists properties and is silent about others gets no others: they would be valid,
  // but nobody asked for them.
  Nodes extra_members(const Conjunction& value, const std::vector<std::string>& declared,
                      const TextSet& names) {
    const auto any_part = [&](auto test) { return std::ranges::any_of(value.parts(), test); };
    const bool has_patterns =
        any_part([](auto* part) { return !part->pattern_properties.empty(); });
    const bool lists =
        has_patterns || any_part([](auto* part) { return !part->properties.empty(); });
    const bool invites = !lists || any_part([](auto* part) {
      return part->additional_properties && part->additional_properties->types != 0;
    });
    if (!invites && !has_patterns) return {};

    const Automaton undeclared = complement(any_of_words(declared, budget_), budget_);
    std::vector<Extra> extras = {{intersection(names.automaton, undeclared, budget_)}};
    for (const Schema* part : value.parts()) {
      for (const Schema::PatternProperty& pattern : part->pattern_properties)
        split(extras, pattern);
      for (Extra& extra : extras) {
        if (!std::exchange(extra.matched_here, false)) {
          extra.schemas.push_back(part->additional_properties);
        }
      }
    }
    Nodes members;
    for (Extra& extra : extras) {
      if (!invites && !extra.matched) continue;
      members.push_back(syntax_.member(leaf({std::move(extra.names), names.length}, Spelling::json),
                                       node_of({extra.schemas, budget_})));
    }
    return members;
  }

  void split(std::vector<Extra>& extras, const Schema::PatternProperty& pattern) {
    const Automaton others = complement(*pattern.names, budget_);
    for (size_t at = extras.size(); at-- > 0;) {
      Extra inside = {intersection(extras[at].names, *pattern.names, budget_), extras[at].schemas,
                      /*matched_here=*/true, /*matched=*/true};
      if (std::ranges::none_of(inside.names.states, &Automaton::State::accepts)) continue;
      inside.schemas.push_back(pattern.schema);
      extras[at].names = intersection(extras[at].names, others, budget_);
      extras.push_back(std::move(inside));
    }
  }

  Graph& graph_;
  std::string source_;
  Budget budget_;
  SchemaReader reader_;
  JsonSyntax syntax_;
  Automaton bare_texts_;
  std::map<std::pair<Schemas, bool>, Node*> nodes_;
  std::map<std::pair<const Schema*, std::set<std::string>>, const Schema*> requiring_;
  std::deque<Task> queue_;
};

}  // namespace

const Node* compile_schema(Graph& graph, std::string_view schema_json, std::string_view source,
                           std::string_view pointer, std::optional<std::string_view> end_marker) {
  return SchemaCompiler(graph, schema_json, source).compile(pointer, end_marker);
}

}  // namespace sprat::grammars
