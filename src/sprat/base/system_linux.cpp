#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "sprat/base/sizes.h"
#include "sprat/base/system.h"

namespace sprat {

void prefer_huge_pages(std::span<std::byte> pages) {
  madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
}

void discard_pages(std::span<std::byte> pages) {
  madvise(pages.data(), pages.size(), MADV_DONTNEED);
}

bool lock_pages(std::span<const std::byte> pages) {
  // Sanitizers make plain mlock() do nothing.
  return mlock2(pages.data(), pages.size(), 0) == 0;
}

bool flush_to_disk(int descriptor) { return fsync(descriptor) == 0; }

timespec time_modified(const struct stat& status) { return status.st_mtim; }

bool open_nonblocking_pipe(std::span<int, 2> ends) {
  return pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0;
}

int spawn_with_standard_streams(pid_t& id, char* const* arguments,
                                posix_spawn_file_actions_t& actions,
                                posix_spawnattr_t& attributes) {
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  return posix_spawn(&id, arguments[0], &actions, &attributes, arguments, environ);
}

std::vector<std::string> places_of_library(const std::string& name) { return {name}; }

LibraryFile examine_library(std::string_view bytes) {
  ElfW(Ehdr) header = {};
  if (!bytes.starts_with(ELFMAG) || bytes.size() < sizeof header) return LibraryFile::foreign;
  std::memcpy(&header, bytes.data(), sizeof header);
  const bool is_cut =
      header.e_ehsize == sizeof header &&
      !fits_within(header.e_shoff, header.e_shnum * sizeof(ElfW(Shdr)), bytes.size());
  return is_cut ? LibraryFile::cut_short : LibraryFile::whole;
}

}  // namespace sprat
