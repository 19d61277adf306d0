#pragma once

#include <span>

#include "sprat/io/hub/cache.h"
#include "sprat/io/hub/client.h"

namespace sprat::hub {

/// Brings files of one commit into the cache.
struct Downloader {
  Client& client;
  const RepositoryCache& cache;
  std::string commit;
  Client::Notice notice;

  using Progress = std::function<void(uint64_t done, uint64_t total)>;

  /// Puts into the snapshot those files that it lacks. Each continues where an earlier attempt
  /// stopped, and appears only once its hash is right.
  void fetch(std::span<const RemoteFile> files, const Progress& progress) const;

  /// Throws, having read a few bytes, unless a file with the name of an old model is a model.
  void check_signature(const RemoteFile& file, const std::string& name) const;

  /// Stores just the header of a GGUF or safetensors file, at the cache's header_path.
  void fetch_header(const RemoteFile& file, bool is_gguf) const;
};

}  // namespace sprat::hub
