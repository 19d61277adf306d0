#pragma once

#include "sprat/text/ordered_json.h"

namespace sprat::train::data {

/// A value in a record that knows its path, for errors. Null and absent are the same.
class Part {
 public:
  /// A whole record, which must outlive this and all parts of it.
  explicit Part(const OrderedJson& record) : value_(&record) {}

  const OrderedJson& value() const { return *value_; }
  bool present() const { return !value_->is_null(); }
  /// Whether it is absent, a string of blanks, or an empty array.
  bool blank() const;

  Part operator[](const std::string& key) const;
  /// The first of these members that is present.
  Part first_of(std::initializer_list<const char*> keys) const;
  /// Of an array. A blank value has none.
  std::vector<Part> items() const;
  /// For a string, the JSON that it spells, which is how a cell of a table holds an array.
  Part decoded() const;

  /// A string, or a number as its digits.
  std::string text() const;
  std::string text_or_empty() const { return present() ? text() : ""; }
  const OrderedJson& object() const;

  /// Throws "PATH should be EXPECTED, not VALUE".
  [[noreturn]] void reject(std::string_view expected) const;

 private:
  Part child(const OrderedJson& value, std::string path) const;

  const OrderedJson* value_;
  std::string path_;
  std::shared_ptr<const OrderedJson> decoded_;
};

}  // namespace sprat::train::data
