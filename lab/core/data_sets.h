// The real data that some experiments need.
#pragma once

#include <optional>
#include <string>

namespace sprat::lab {

/// Where `sprat lab data NAME` has put a data set, if it has.
std::optional<std::string> fetched_data_set(const std::string& name);

}  // namespace sprat::lab
