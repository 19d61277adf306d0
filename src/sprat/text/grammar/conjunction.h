#pragma once

#include <set>

#include "sprat/text/grammar/schema.h"

namespace sprat::grammars {

/// Schemas that one value must all fit, with every allOf and $ref opened.
class Conjunction {
 public:
  /// Null schemas are skipped.
  Conjunction(const Schemas& schemas, Budget& budget);

  const Schemas& parts() const { return parts_; }
  /// The first anyOf or oneOf, or null. What follows ignores these.
  const Schema* undecided() const;
  /// With one of the options of undecided() in its place.
  Conjunction with(const Schema* option) const;
  Conjunction operator&(const Conjunction& other) const;

  unsigned types() const;
  /// The values that every enum and const lists, if there is such a keyword.
  std::optional<std::vector<Schema::Value>> values() const;
  NumberRules numbers() const;
  /// Leaves out unknown formats.
  TextSet texts() const;
  Counts counts(Counts Schema::* member) const;

  Conjunction item(size_t index) const;
  Conjunction property(const std::string& name) const;
  /// The names of properties, in the order that they are declared and then required.
  std::vector<std::string> property_order() const;
  std::set<std::string> required() const;

 private:
  void open(const Schemas& schemas);

  Schemas parts_;
  /// Those whose option is among the parts, which another $ref to them must not bring back.
  Schemas decided_;
  Budget* budget_;
};

}  // namespace sprat::grammars
