#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sprat/text/grammar/json_tree.h"
#include "sprat/text/grammar/numbers.h"

namespace sprat::grammars {

/// Kinds of JSON value, as bits. A number is an integer or a fraction.
namespace types {
inline constexpr unsigned null = 1, boolean = 2, integer = 4, fraction = 8, string = 16, array = 32,
                          object = 64, all = 127;

unsigned of(const JsonTree& value);
}  // namespace types

struct Schema;
using Schemas = std::vector<const Schema*>;

/// One object of a JSON Schema, with its keywords read and checked. Schemas may form cycles.
struct Schema {
  struct Value {
    const JsonTree* json;
    /// For an array or an object, a schema that only it fits.
    const Schema* exactly;
  };
  struct PatternProperty {
    const Automaton* names;
    const Schema* schema;
  };

  /// Where it was written, for errors.
  const JsonTree* origin = nullptr;

  unsigned types = types::all;
  /// From enum and const, by their canonical text.
  std::optional<std::map<std::string, Value>> values;

  /// From allOf and $ref. An anyOf or a oneOf is here too, as a schema with only `options`.
  Schemas all_of;
  Schemas options;
  /// Whether a value may fit only one of the options.
  bool exclusive = false;

  NumberRules numbers;
  Counts length;
  /// From pattern and format.
  std::vector<const TextSet*> texts;
  /// A format that is not known, which matters only if a string is written.
  const JsonTree* unknown_format = nullptr;

  Schemas prefix_items;
  const Schema* items = nullptr;
  Counts item_count;
  const JsonTree* unique_items = nullptr;

  std::vector<std::string> property_order;
  std::map<std::string, const Schema*> properties;
  std::vector<PatternProperty> pattern_properties;
  const Schema* additional_properties = nullptr;
  const Schema* property_names = nullptr;
  std::vector<std::string> required;
  Counts property_count;
};

}  // namespace sprat::grammars
