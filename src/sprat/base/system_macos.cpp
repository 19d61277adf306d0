#include <crt_externs.h>
#include <fcntl.h>
#include <mach-o/fat.h>
#include <mach-o/loader.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "sprat/base/strings.h"
#include "sprat/base/system.h"

namespace sprat {

// On Arm every page has 16 KiB.
void prefer_huge_pages(std::span<std::byte> /*pages*/) {}

void discard_pages(std::span<std::byte> pages) {
  // MADV_DONTNEED would keep the contents, and MADV_FREE still counts them as the process's.
  if (madvise(pages.data(), pages.size(), MADV_FREE_REUSABLE) != 0) {
    madvise(pages.data(), pages.size(), MADV_FREE);
  }
}

bool lock_pages(std::span<const std::byte> pages) { return mlock(pages.data(), pages.size()) == 0; }

bool flush_to_disk(int descriptor) {
  // fsync() stops at the drive's cache, but is all that some file systems have.
  return fcntl(descriptor, F_FULLFSYNC) == 0 || fsync(descriptor) == 0;
}

timespec time_modified(const struct stat& status) { return status.st_mtimespec; }

bool open_nonblocking_pipe(std::span<int, 2> ends) {
  if (pipe(ends.data()) != 0) return false;
  for (const int end : ends) {
    fcntl(end, F_SETFD, FD_CLOEXEC);
    fcntl(end, F_SETFL, O_NONBLOCK);
  }
  return true;
}

int spawn_with_standard_streams(pid_t& id, char* const* arguments,
                                posix_spawn_file_actions_t& actions,
                                posix_spawnattr_t& attributes) {
  short flags = 0;
  posix_spawnattr_getflags(&attributes, &flags);
  posix_spawnattr_setflags(&attributes, flags | POSIX_SPAWN_CLOEXEC_DEFAULT);
  // Only a program, and no library, may name `environ`.
  return posix_spawn(&id, arguments[0], &actions, &attributes, arguments, *_NSGetEnviron());
}

std::vector<std::string> places_of_library(const std::string& name) {
  if (name.find('/') != name.npos) return {name};
  // For a bare name the loader would search the working directory, and not Homebrew's.
  std::vector<std::string> places;
  for (const std::string& prefix :
       {std::string("/usr"), environment("HOMEBREW_PREFIX").value_or("/opt/homebrew"),
        std::string("/usr/local")}) {
    places.push_back(formatted("{}/lib/{}", prefix, name));
  }
  return places;
}

// The loader itself refuses a file whose segments reach beyond its end.
LibraryFile examine_library(std::string_view bytes) {
  uint32_t magic = 0;
  if (bytes.size() < sizeof(mach_header_64)) return LibraryFile::foreign;
  std::memcpy(&magic, bytes.data(), sizeof magic);
  const bool is_native = magic == MH_MAGIC_64 || magic == FAT_CIGAM || magic == FAT_CIGAM_64;
  return is_native ? LibraryFile::whole : LibraryFile::foreign;
}

}  // namespace sprat
