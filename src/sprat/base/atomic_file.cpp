#include "sprat/base/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <utility>

#include "sprat/base/error.h"
#include "sprat/base/system.h"

namespace sprat {
namespace {

constexpr int draft_flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC;

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// The time tells apart threads, and processes that have the same id in different containers.
std::string fresh_name_beside(const std::string& path) {
  return formatted("{}.{}-{:x}.incomplete", folder_of(path), getpid(),
                   std::chrono::system_clock::now().time_since_epoch().count());
}

// Makes a rename outlast a power cut, on the file systems that can.
void flush_folder_of(const std::string& path) {
  const int folder = open((folder_of(path) + ".").c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  flush_to_disk(folder);
  close(folder);
}

}  // namespace

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  do {
    draft_path_ = fresh_name_beside(path_);
    descriptor_ = open(draft_path_.c_str(), draft_flags | O_EXCL, 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) fail_system("create", path_);
}

AtomicFile::AtomicFile(std::string path, std::string draft_path)
    : path_(std::move(path)),
      draft_path_(std::move(draft_path)),
      descriptor_(open(draft_path_.c_str(), draft_flags, 0666)),
      resumable_(true) {
  if (descriptor_ < 0) fail_system("create", draft_path_);
  const off_t end = lseek(descriptor_, 0, SEEK_END);
  size_ = end < 0 ? 0 : end;
}

AtomicFile::~AtomicFile() {
  if (descriptor_ < 0) return;
  close(descriptor_);
  if (!resumable_ || size_ == 0) unlink(draft_path_.c_str());
}

void AtomicFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t part = std::min<size_t>(bytes.size(), INT_MAX);  // macOS refuses more at once
    const ssize_t count = pwrite(descriptor_, bytes.data(), part, static_cast<off_t>(size_));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_system("write", path_);
    size_ += count;
    bytes.remove_prefix(count);
  }
}

void AtomicFile::clear() {
  if (ftruncate(descriptor_, 0) != 0) fail_system("write", path_);
  size_ = 0;
}

void AtomicFile::set_modified(std::time_t time) const {
  const timespec accessed_and_modified[] = {{.tv_sec = time}, {.tv_sec = time}};
  futimens(descriptor_, accessed_and_modified);
}

void AtomicFile::commit() {
  if (!flush_to_disk(descriptor_) || std::rename(draft_path_.c_str(), path_.c_str()) != 0) {
    fail_system("write", path_);
  }
  close(std::exchange(descriptor_, -1));
  flush_folder_of(path_);
}

bool is_draft_name(std::string_view name) {
  return name.starts_with('.') && name.ends_with(".incomplete");
}

void write_atomically(const std::string& path, std::string_view bytes) {
  AtomicFile file(path);
  file.append(bytes);
  file.commit();
}

bool link_atomically(const std::string& path, const std::string& target) {
  const std::string draft = fresh_name_beside(path);
  if (symlink(target.c_str(), draft.c_str()) != 0) {
    if (errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS) return false;
    fail_system("create", path);
  }
  if (std::rename(draft.c_str(), path.c_str()) != 0) {
    const int reason = errno;
    unlink(draft.c_str());
    errno = reason;
    fail_system("create", path);
  }
  return true;
}

}  // namespace sprat
