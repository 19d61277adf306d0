#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace sprat::lab {

struct PinnedFile {
  std::string name;
  std::string sha256;
  uint64_t most_bytes;
};

/// Unless `folder` exists, fills it with files from under the address `source`. It appears whole,
/// once every hash is right, or not at all. NAME.zip is replaced by what its folder NAME holds.
void download_folder(const std::string& source, std::span<const PinnedFile> files,
                     const std::string& folder, const std::function<void(std::string_view)>& note);

}  // namespace sprat::lab
