#pragma once

#include <optional>
#include <string>

#include "sprat/io/hub/listing.h"

namespace sprat::hub {

/// This many digits of a commit are enough to name it.
constexpr size_t short_commit_length = 7;

/// One repository's folder in the cache, laid out as huggingface_hub lays it out.
class RepositoryCache {
 public:
  explicit RepositoryCache(const std::string& repository);

  /// The repositories that have a folder in the cache.
  static Names repositories();

  const std::string& folder() const { return folder_; }
  std::string snapshot(const std::string& commit) const { return folder_ + "/snapshots/" + commit; }
  std::string blob_path(const RemoteFile& file) const { return folder_ + "/blobs/" + file.blob(); }
  std::string lock_path(const RemoteFile& file) const;
  /// Where the header of a weight file is kept. huggingface_hub never looks there.
  std::string header_path(const RemoteFile& file) const;

  /// The commit that a revision stood for when it was last fetched.
  std::optional<std::string> commit_of(const std::string& revision) const;
  void record_commit(const std::string& revision, const std::string& commit) const;

  /// Nothing if the commit was never listed, or its listing is damaged or of a later format.
  std::optional<Listing> listing(const std::string& commit) const;
  void record_listing(const std::string& commit, const Listing& listing) const;
  /// What the snapshot holds, without hashes.
  Listing present_files(const std::string& commit) const;
  /// Whether huggingface_hub has noted that the commit lacks this file.
  bool known_absent(const std::string& commit, const std::string& path) const;

  /// Whether the snapshot holds the file at its full size, after linking its blob if that is here.
  bool provide(const std::string& commit, const RemoteFile& file) const;

 private:
  std::string folder_;
};

}  // namespace sprat::hub
