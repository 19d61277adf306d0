// Reaching into values. What is not there is undefined; reaching into that throws.
#pragma once

#include "sprat/text/jinja/value.h"

namespace sprat::jinja {

/// What Python's getattr finds: a method or a field, but no item of a dict.
std::optional<Value> find_attribute(Value value, std::string_view name);

/// `value.name`: an attribute, or else an item.
Value get_attribute(Value value, std::string_view name);
/// `value[key]`: an item, or else an attribute.
Value get_item(Value value, Value key);
/// `value[start:stop:step]`, where None stands for a part that is left out.
Value get_slice(Value value, Value start, Value stop, Value step);

}  // namespace sprat::jinja
