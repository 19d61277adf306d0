#pragma once

#include <optional>
#include <string_view>

#include "sprat/text/grammar/graph.h"

namespace sprat::grammars {

/// Adds to an empty graph the values that fit the part of a JSON Schema at `pointer`. With an
/// `end_marker`, a value that is itself a string is written bare, for that marker to follow.
const Node* compile_schema(Graph& graph, std::string_view schema_json, std::string_view source,
                           std::string_view pointer = "",
                           std::optional<std::string_view> end_marker = std::nullopt);

}  // namespace sprat::grammars
