// The files of a folder or a repository one by one, for callers that choose among them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sprat/io/locate.h"

namespace sprat {

struct ModelFile {
  std::string name;
  uint64_t bytes = 0;
};

/// Sorted by name. `name` is a folder, whose own folders are not entered, or `org/name[@REVISION]`.
/// Without the Hub, a repository has just those of its files that are in the cache.
std::vector<ModelFile> list_model_files(std::string_view name, const LocateOptions& options = {});

/// The path of one file, such as "config.json". Nothing else is downloaded. If there is no such
/// file, the error is a Fault::argument.
std::string fetch_model_file(std::string_view name, std::string_view file,
                             const LocateOptions& options = {});

}  // namespace sprat
