// The real data that some experiments need.
#pragma once

#include <optional>
#include <string>

namespace sprat::lab {

/// Whether `sprat lab data` knows a data set.
bool can_fetch(const std::string& name);

/// Downloads a data set into sprat's cache, unless it is there, and returns its folder. The files
/// come from SPRAT_LAB_MIRROR if that is set.
std::string fetch_data_set(const std::string& name);

/// Where `sprat lab data NAME` has put a data set, if it has.
std::optional<std::string> fetched_data_set(const std::string& name);

}  // namespace sprat::lab
