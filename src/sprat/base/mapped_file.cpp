#include "sprat/base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <functional>
#include <utility>

#include "sprat/base/error.h"
#include "sprat/base/system.h"

namespace sprat {
namespace {

struct OpenFile {
  OpenFile(const std::string& path, int flags)
      : descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | flags)) {
    if (descriptor < 0) fail_system("open", path);
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { close(descriptor); }

  int descriptor;
};

}  // namespace

MappedFile::MappedFile(std::string path) : path_(std::move(path)) {
  const OpenFile file(path_, O_NONBLOCK);  // opening a pipe would otherwise wait for a writer
  struct stat status = {};
  if (fstat(file.descriptor, &status) != 0) fail_system("read", path_);
  if (!S_ISREG(status.st_mode)) fail(Fault::file, "{} is not a regular file", path_);
  const timespec modified = time_modified(status);
  modified_ns_ = static_cast<int64_t>(modified.tv_sec * 1'000'000'000ULL + modified.tv_nsec);
  if (status.st_size == 0) return;

  const auto size = static_cast<size_t>(status.st_size);
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor, 0);
  if (start == MAP_FAILED) fail_system("map", path_);
  bytes_ = {static_cast<const std::byte*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

void MappedFile::release(std::span<const std::byte> part) const {
  // A reader may have converted a tensor, and advice on its copy would erase that.
  if (std::less()(part.data(), bytes_.data()) ||
      !std::less()(part.data(), bytes_.data() + bytes_.size())) {
    return;
  }
  const size_t into_page = (part.data() - bytes_.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<std::byte*>(part.data()) - into_page, part.size() + into_page, MADV_DONTNEED);
}

std::string read_file(const std::string& path) {
  const OpenFile file(path, 0);
  std::string content;
  char buffer[1 << 14];
  while (const ssize_t count = read(file.descriptor, buffer, sizeof buffer)) {
    if (count > 0) {
      content.append(buffer, count);
    } else if (errno != EINTR) {
      fail_system("read", path);
    }
  }
  return content;
}

}  // namespace sprat
