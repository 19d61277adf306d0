// Listing and deleting what is in the cache. Neither makes a request.
#pragma once

#include <cstdint>
#include <ctime>
#include <vector>

#include "sprat/io/hub/name.h"
#include "sprat/io/hub/paths.h"

namespace sprat::hub {

struct CachedRepository {
  std::string name;
  /// On disk, with unfinished downloads and files that it shares with other repositories.
  uint64_t bytes = 0;
  std::time_t modified = 0;
  /// Its whole models: "safetensors", or a GGUF selector, after "@REVISION:" unless that is main.
  Names models;
  bool unfinished = false;
};

std::vector<CachedRepository> cached_repositories();

/// Where a repository is or would be, with every link resolved and a final slash.
std::string real_folder_of(const std::string& repository);

/// Deletes a repository, or only the revision or GGUF model that `name` picks, and returns the
/// bytes freed. Nothing outside the repository's own folder is touched.
uint64_t remove_from_cache(const ModelName& name);

}  // namespace sprat::hub
