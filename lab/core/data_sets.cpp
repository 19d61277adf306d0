#include "lab/core/data_sets.h"

#include <filesystem>

#include "sprat/base/machine.h"

namespace sprat::lab {

std::optional<std::string> fetched_data_set(const std::string& name) {
  const std::string folder = cache_folder() + "/lab/" + name;
  std::error_code unreadable;
  if (cache_folder().empty() || !std::filesystem::is_directory(folder, unreadable)) return {};
  return folder;
}

}  // namespace sprat::lab
