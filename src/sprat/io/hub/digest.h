#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "sprat/io/hub/listing.h"

namespace sprat::hub {

/// Hashes a file's bytes in the way that names its blob: SHA-256 under Git LFS, and otherwise as
/// git hashes an object.
class BlobDigest {
 public:
  explicit BlobDigest(const RemoteFile& file);
  ~BlobDigest();

  void add(std::string_view bytes);
  /// The hash in hex. Nothing more may be added.
  std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sprat::hub
