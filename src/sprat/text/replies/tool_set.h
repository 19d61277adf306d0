#pragma once

#include <map>
#include <string>
#include <string_view>

#include "sprat/base/json.h"

namespace sprat::replies {

/// A set of JSON's types.
struct Types {
  enum : unsigned {
    text = 1,
    integer = 2,
    fraction = 4,
    boolean = 8,
    null = 16,
    array = 32,
    object = 64,
    any = 127,
  };

  /// The type of a value, given as JSON.
  static unsigned of(std::string_view json);
};

/// What a parser needs to know of a request's tools.
class ToolSet {
 public:
  /// `tools` is an array in OpenAI's chat form. Whatever is not that is ignored.
  explicit ToolSet(std::string_view tools);

  bool contains(std::string_view function) const { return parameters_.contains(function); }
  /// The `Types` that an argument may have; any, where the schema does not say.
  unsigned types_of(std::string_view function, std::string_view key) const;

 private:
  std::map<std::string, Json, std::less<>> parameters_;
};

}  // namespace sprat::replies
