#include "sprat/base/machine.h"

#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>

#include "sprat/base/error.h"
#include "sprat/base/strings.h"
#include "sprat/base/system.h"

namespace sprat {

void lock_in_memory(std::span<const std::byte> weights) {
  if (lock_pages(weights)) return;
  if (rlimit most = {};
      errno != EAGAIN && getrlimit(RLIMIT_MEMLOCK, &most) == 0 && most.rlim_cur != RLIM_INFINITY) {
    fail(Fault::resource,
         "cannot lock the weights in memory, where the limit is {}; raise it with 'ulimit -l' "
         "(in Docker, --ulimit memlock=-1), or leave out --mlock",
         human_bytes(most.rlim_cur));
  }
  fail(Fault::resource, "too little memory is free to lock the weights in; leave out --mlock");
}

std::optional<uint64_t> free_disk_bytes(const std::string& folder) {
  struct statvfs disk = {};
  if (statvfs(folder.c_str(), &disk) != 0 || disk.f_blocks == 0) return std::nullopt;
  return uint64_t{disk.f_bavail} * disk.f_frsize;
}

std::string cache_folder() {
  if (const auto own = environment("SPRAT_CACHE")) return *own;
  if (const auto caches = environment("XDG_CACHE_HOME"); caches && caches->starts_with('/')) {
    return *caches + "/sprat";
  }
  if (const auto home = environment("HOME")) return *home + "/.cache/sprat";
  return "";
}

std::string host_name() {
  char name[256] = {};
  gethostname(name, sizeof name - 1);
  return name;
}

}  // namespace sprat
