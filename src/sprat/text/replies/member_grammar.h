#pragma once

#include <functional>
#include <optional>
#include <string>

#include "sprat/text/replies/tool_schema.h"

namespace sprat::replies {

Grammar optionally(const Grammar& part);
Grammar enclosed(std::string_view opens, const Grammar& part, std::string_view closes);

/// How a syntax writes the members of an object.
struct MemberSpelling {
  std::string separator;
  /// What leads a value, with @ for its key.
  std::string key;
  /// Goes around a key that is no plain word. Without it, keys are written as they are.
  std::string quote;
  /// Whether members come in the order of the alphabet rather than of the schema.
  bool is_sorted = false;
  /// Nothing if no value can be written.
  std::function<std::optional<Grammar>(const Schema&)> value;
};

/// The members of `object`, without brackets. Nothing if a required one cannot be written.
std::optional<Grammar> member_grammar(const ToolSchema& schema, const Schema& object,
                                      const MemberSpelling& spelling);

}  // namespace sprat::replies
