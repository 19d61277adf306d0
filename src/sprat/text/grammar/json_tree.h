#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sprat/text/grammar/decimal.h"

namespace sprat::grammars {

/// A JSON value whose objects keep the order of their members, which Json's do not.
struct JsonTree {
  enum class Kind { null, boolean, number, string, array, object };

  /// Throws Fault::argument unless `text` is strict JSON of bounded size and depth, with no key
  /// twice in an object.
  static std::unique_ptr<const JsonTree> parse(std::string_view text, std::string_view source);

  /// A member, or an item by its index. Null if there is none.
  const JsonTree* find(std::string_view name) const;
  Decimal number() const { return Decimal::parse(text); }
  /// Compact JSON that is the same for equal values.
  std::string canonical() const;
  /// Its JSON Pointer.
  std::string path() const;

  Kind kind = Kind::null;
  /// A string's content, or how any other scalar is spelled.
  std::string text;
  /// Its name or index in its parent. The root has none.
  std::string key;
  const JsonTree* parent = nullptr;
  std::vector<JsonTree> children;
  std::map<std::string, size_t, std::less<>> index_of_key;
};

}  // namespace sprat::grammars
