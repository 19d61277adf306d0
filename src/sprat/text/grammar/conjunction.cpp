#include "sprat/text/grammar/conjunction.h"

#include <algorithm>
#include <utility>

namespace sprat::grammars {
namespace {

// Dropping those that only refer to others lets all uses of a definition share its grammar.
bool asserts_anything(const Schema& schema) {
  const auto bounds = [](Counts counts) {
    return counts.least > 0 || counts.most != Counts().most;
  };
  return schema.types != types::all || schema.values || !schema.options.empty() ||
         !schema.numbers.bounds.empty() || !schema.numbers.steps.empty() || bounds(schema.length) ||
         !schema.texts.empty() || schema.unknown_format || !schema.prefix_items.empty() ||
         schema.items || bounds(schema.item_count) || schema.unique_items ||
         !schema.properties.empty() || !schema.pattern_properties.empty() ||
         schema.additional_properties || schema.property_names || !schema.required.empty() ||
         bounds(schema.property_count);
}

}  // namespace

Conjunction::Conjunction(const Schemas& schemas, Budget& budget) : budget_(&budget) {
  open(schemas);
}

void Conjunction::open(const Schemas& schemas) {
  std::set<const Schema*> seen(decided_.begin(), decided_.end());
  Schemas pending(schemas.rbegin(), schemas.rend());
  budget_->spend(16 * (1 + seen.size()));
  while (!pending.empty()) {
    const Schema* schema = pending.back();
    pending.pop_back();
    budget_->spend(16);
    if (schema == nullptr || !seen.insert(schema).second) continue;
    if (asserts_anything(*schema)) parts_.push_back(schema);
    pending.insert(pending.end(), schema->all_of.rbegin(), schema->all_of.rend());
  }
}

const Schema* Conjunction::undecided() const {
  const auto found =
      std::ranges::find_if(parts_, [](auto* part) { return !part->options.empty(); });
  return found == parts_.end() ? nullptr : *found;
}

Conjunction Conjunction::with(const Schema* option) const {
  Conjunction chosen = *this;
  Schemas schemas = std::exchange(chosen.parts_, {});
  chosen.decided_.push_back(undecided());
  std::ranges::replace(schemas, undecided(), option);
  chosen.open(schemas);
  return chosen;
}

Conjunction Conjunction::operator&(const Conjunction& other) const {
  Conjunction both = *this;
  Schemas schemas = std::exchange(both.parts_, {});
  schemas.insert(schemas.end(), other.parts_.begin(), other.parts_.end());
  both.decided_.insert(both.decided_.end(), other.decided_.begin(), other.decided_.end());
  both.open(schemas);
  return both;
}

unsigned Conjunction::types() const {
  unsigned common = types::all;
  for (const Schema* part : parts_) common &= part->types;
  return common;
}

std::optional<std::vector<Schema::Value>> Conjunction::values() const {
  const auto first =
      std::ranges::find_if(parts_, [](auto* part) { return part->values.has_value(); });
  if (first == parts_.end()) return std::nullopt;
  std::vector<Schema::Value> common;
  for (const auto& entry : *(*first)->values) {
    budget_->spend((8 + entry.first.size()) * parts_.size());
    const auto lists = [&](const Schema* part) {
      return (part->types & types::of(*entry.second.json)) != 0 &&
             (!part->values || part->values->contains(entry.first));
    };
    if (std::ranges::all_of(parts_, lists)) common.push_back(entry.second);
  }
  return common;
}

NumberRules Conjunction::numbers() const {
  NumberRules rules;
  for (const Schema* part : parts_) {
    const auto& [bounds, steps] = part->numbers;
    rules.bounds.insert(rules.bounds.end(), bounds.begin(), bounds.end());
    rules.steps.insert(rules.steps.end(), steps.begin(), steps.end());
  }
  budget_->spend(16 * (rules.bounds.size() + rules.steps.size()));
  return rules;
}

TextSet Conjunction::texts() const {
  TextSet common = {.length = counts(&Schema::length)};
  for (const Schema* part : parts_) {
    for (const TextSet* texts : part->texts) {
      common = {intersection(common.automaton, texts->automaton, *budget_),
                common.length & texts->length};
    }
  }
  return common;
}

Counts Conjunction::counts(Counts Schema::* member) const {
  Counts common;
  for (const Schema* part : parts_) common = common & part->*member;
  return common;
}

Conjunction Conjunction::item(size_t index) const {
  Schemas schemas;
  for (const Schema* part : parts_) {
    schemas.push_back(index < part->prefix_items.size() ? part->prefix_items[index] : part->items);
  }
  return {schemas, *budget_};
}

Conjunction Conjunction::property(const std::string& name) const {
  const std::u32string codes = characters_of(name);
  Schemas schemas;
  for (const Schema* part : parts_) {
    budget_->spend((1 + name.size()) * (1 + part->pattern_properties.size()));
    const size_t before = schemas.size();
    const auto declared = part->properties.find(name);
    if (declared != part->properties.end()) schemas.push_back(declared->second);
    for (const auto& [names, schema] : part->pattern_properties) {
      if (names->accepts(codes)) schemas.push_back(schema);
    }
    if (schemas.size() == before) schemas.push_back(part->additional_properties);
  }
  return {schemas, *budget_};
}

std::vector<std::string> Conjunction::property_order() const {
  std::vector<std::string> order;
  std::set<std::string_view> seen;
  for (const auto member : {&Schema::property_order, &Schema::required}) {
    for (const Schema* part : parts_) {
      for (const std::string& name : part->*member) {
        budget_->spend(16 + name.size());
        if (seen.insert(name).second) order.push_back(name);
      }
    }
  }
  return order;
}

std::set<std::string> Conjunction::required() const {
  std::set<std::string> names;
  for (const Schema* part : parts_) {
    for (const std::string& name : part->required) {
      budget_->spend(16 + name.size());
      names.insert(name);
    }
  }
  return names;
}

}  // namespace sprat::grammars
