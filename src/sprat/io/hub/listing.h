#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "sprat/io/hub/paths.h"

namespace sprat::hub {

/// A file in a repository.
struct RemoteFile {
  std::string path;
  uint64_t size = 0;
  std::string git_id;
  std::string sha256;    ///< empty unless it is stored with Git LFS
  std::string xet_hash;  ///< kept only for huggingface_hub, which shares our listings

  /// The hash of its contents, which names it in the cache.
  const std::string& blob() const { return sha256.empty() ? git_id : sha256; }
  /// Whether its path and hashes are safe to use as names in the cache.
  bool is_sound() const {
    return stays_inside(path) && is_hash(git_id) &&
           (sha256.empty() || (sha256.size() == 64 && is_hash(sha256)));
  }
};

/// The files of one commit, by path.
using Listing = std::map<std::string, RemoteFile, std::less<>>;

}  // namespace sprat::hub
