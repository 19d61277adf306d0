#pragma once

#include <string_view>

#include "sprat/text/jinja/syntax.h"

namespace sprat::jinja {

/// Runs a template in the active sandbox and returns its output. Keeps `line` at where it is.
std::string_view interpret(const Program& program, const Dict& variables, int& line);

}  // namespace sprat::jinja
