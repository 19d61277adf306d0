// Python's json.loads and json.dumps.
#pragma once

#include <optional>
#include <string_view>

#include "sprat/text/jinja/value.h"

namespace sprat::jinja {

/// Keeps the order of keys. Throws Fault::argument, naming `source`, unless `text` is JSON.
Value read_json(std::string_view text, std::string_view source);

struct JsonStyle {
  bool ensure_ascii = false;
  bool sort_keys = false;
  /// With none, everything is on one line.
  std::optional<std::string_view> indent;
  std::string_view item_separator = ", ";
  std::string_view key_separator = ": ";
};

std::string_view to_json(Value value, const JsonStyle& style);

}  // namespace sprat::jinja
