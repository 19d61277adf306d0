#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "sprat/text/grammar/grammar.h"
#include "sprat/text/ordered_json.h"

namespace sprat::replies {

using Schema = OrderedJson;

/// Throws Fault::argument, naming `source`, unless `text` is an array of bounded size and depth.
/// Empty text is an empty one.
Schema parse_list(std::string_view text, std::string_view source);
/// Of a tool or a call in that list. Throws if there is none.
const std::string& function_name(const Schema& item, std::string_view source);
const Schema& member_or_null(const Schema& object, const std::string& key);

/// One tool's parameters, for syntaxes that spell an object's members themselves and so need
/// grammars of its parts.
class ToolSchema {
 public:
  /// Null `parameters` mean that there are none.
  ToolSchema(std::string_view tool, const Schema& parameters);

  const Schema& root() const { return root_; }
  /// Follows references, and an `allOf` of one. Throws if other keywords stand beside those.
  const Schema& resolved(const Schema& part) const;

  Grammar whole() const;
  Grammar json_of(const Schema& part) const;
  /// As `Grammar::text_of_schema`.
  Grammar text_of(const Schema& part, std::string_view end_marker) const;

  /// Throws Fault::unsupported if `part` has one of `keywords`.
  void refuse(const Schema& part, std::initializer_list<const char*> keywords) const;
  /// Likewise if it constrains a value with anything but `keyword`.
  void refuse_beside(const Schema& part, std::string_view keyword) const;
  [[noreturn]] void cannot_enforce(std::string_view what) const;

 private:
  std::string standalone(const Schema& part) const;

  std::string source_;
  Schema root_;
};

}  // namespace sprat::replies
