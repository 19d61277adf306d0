#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sprat::cli {

/// "did you mean 'NAME'?" with the names that `typed` abbreviates or misspells, or else nothing.
std::string suggestion(std::string_view typed, std::vector<std::string> names);

}  // namespace sprat::cli
