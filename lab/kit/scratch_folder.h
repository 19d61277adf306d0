#pragma once

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "sprat/base/error.h"

namespace sprat::lab {

/// A new temporary folder, which goes with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder() : path_(std::filesystem::temp_directory_path() / "sprat-lab-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) fail_system("make", path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string file(std::string_view name) const { return formatted("{}/{}", path_, name); }

 private:
  std::string path_;
};

}  // namespace sprat::lab
