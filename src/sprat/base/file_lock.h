#pragma once

#include <string>

#include "sprat/base/function_ref.h"

namespace sprat {

/// Makes processes take turns, through a folder, or a file that it creates. A lock ends with its
/// process.
class FileLock {
 public:
  explicit FileLock(const std::string& path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// Returns false on a file system without locks.
  bool acquire(FunctionRef<void()> before_waiting) const;

 private:
  int descriptor_;
};

}  // namespace sprat
