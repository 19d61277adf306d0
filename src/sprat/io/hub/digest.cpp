#include "sprat/io/hub/digest.h"

// The older interface links a few kilobytes of the archive; EVP would bring in all of it.
#define OPENSSL_API_COMPAT 0x10100000L
#include <openssl/sha.h>

#include <vector>

#include "sprat/base/strings.h"

namespace sprat::hub {

struct BlobDigest::State {
  bool is_sha256;
  SHA256_CTX sha256;
  SHA_CTX sha1;
};

BlobDigest::BlobDigest(const RemoteFile& file) : state_(std::make_unique<State>()) {
  state_->is_sha256 = file.blob().size() == size_t{2} * SHA256_DIGEST_LENGTH;
  SHA256_Init(&state_->sha256);
  SHA1_Init(&state_->sha1);
  if (file.sha256.empty()) add(formatted("blob {}{}", file.size, '\0'));
}

BlobDigest::~BlobDigest() = default;

void BlobDigest::add(std::string_view bytes) {
  if (state_->is_sha256) {
    SHA256_Update(&state_->sha256, bytes.data(), bytes.size());
  } else {
    SHA1_Update(&state_->sha1, bytes.data(), bytes.size());
  }
}

std::string BlobDigest::finish() {
  std::vector<unsigned char> hash(state_->is_sha256 ? SHA256_DIGEST_LENGTH : SHA_DIGEST_LENGTH);
  if (state_->is_sha256) {
    SHA256_Final(hash.data(), &state_->sha256);
  } else {
    SHA1_Final(hash.data(), &state_->sha1);
  }
  std::string hex;
  for (const unsigned char byte : hash) hex += formatted("{:02x}", byte);
  return hex;
}

}  // namespace sprat::hub
