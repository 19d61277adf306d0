// Numbers as Python spells them, with an optional sign and underscores between digits.
#pragma once

#include <optional>
#include <string_view>

#include "sprat/text/jinja/value.h"

namespace sprat::jinja {

/// Base 0 takes the base from a prefix such as "0x". A big integer points into `text`.
std::optional<Value> parse_integer(std::string_view text, int64_t base);
std::optional<double> parse_real(std::string_view text);

}  // namespace sprat::jinja
