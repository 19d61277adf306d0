// JSON that keeps the order of its keys, which a prompt and a schema depend on.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

namespace sprat {

using OrderedJson = nlohmann::ordered_json;

/// Strict JSON, which `source` names in errors. Throws Fault::resource if it is nested too deeply,
/// or has too many values or members.
OrderedJson parse_ordered(std::string_view text, std::string_view source);
/// Nothing unless the text is an object, as the arguments of a call that was cut short are not.
std::optional<OrderedJson> parse_object(std::string_view text);
/// Bytes that are not UTF-8 become U+FFFD.
std::string dumped(const OrderedJson& value);

}  // namespace sprat
