#include "sprat/base/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "sprat/base/error.h"

namespace sprat {

FileLock::FileLock(const std::string& path)
    : descriptor_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0664)) {
  if (descriptor_ < 0 && errno == EISDIR) descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail_system("create", path);
}

FileLock::~FileLock() { close(descriptor_); }

bool FileLock::acquire(FunctionRef<void()> before_waiting) const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) return false;
  before_waiting();
  while (flock(descriptor_, LOCK_EX) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

}  // namespace sprat
