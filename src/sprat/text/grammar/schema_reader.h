#pragma once

#include <deque>
#include <map>
#include <string>

#include "sprat/text/grammar/schema.h"

namespace sprat::grammars {

/// Reads a JSON Schema document into Schemas, and owns them.
class SchemaReader {
 public:
  SchemaReader(std::string_view schema_json, std::string_view source, Budget& budget);

  /// The schema at a JSON Pointer, with all that it refers to. Throws for a keyword that is wrong
  /// or that can never be enforced.
  const Schema* read(std::string_view pointer);

  /// A schema that anything fits, until the caller changes it.
  Schema& add(const JsonTree& origin);

  /// Such as "schema.json: /properties/name/pattern".
  std::string where(const JsonTree& part) const;

 private:
  [[noreturn]] void reject(const JsonTree& part, std::string_view expected) const;
  const JsonTree& expect(const JsonTree& part, JsonTree::Kind kind) const;
  const JsonTree& expect(JsonTree&& part, JsonTree::Kind kind) const = delete;
  int64_t count_of(const JsonTree& part) const;

  const Schema* schema_of(const JsonTree& part);
  Schemas schemas_of(const JsonTree& list);
  const Schema* exactly(const JsonTree& value);
  const JsonTree* follow(std::string_view pointer) const;
  const JsonTree& target_of(const JsonTree& reference) const;
  const TextSet* pattern_of(const std::string& pattern, const JsonTree& part);

  void fill(Schema& schema);
  void read_general(Schema& schema, const JsonTree& keyword);
  void read_types(Schema& schema, const JsonTree& keyword) const;
  void read_values(Schema& schema, std::span<const JsonTree> values);
  void read_number(Schema& schema, const JsonTree& keyword) const;
  void read_string(Schema& schema, const JsonTree& keyword);
  void read_format(Schema& schema, const JsonTree& keyword);
  void read_array(Schema& schema, const JsonTree& keyword);
  void read_object(Schema& schema, const JsonTree& keyword);
  void refuse_empty_cycles() const;

  std::string source_;
  Budget& budget_;
  std::unique_ptr<const JsonTree> root_;
  std::deque<Schema> schemas_;
  std::map<const JsonTree*, const Schema*> known_;
  std::vector<Schema*> unfilled_;
  std::map<std::string, TextSet> patterns_;
  std::map<std::string, std::optional<TextSet>> formats_;
};

}  // namespace sprat::grammars
