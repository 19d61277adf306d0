#include "sprat/base/folders.h"

#include <dirent.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>

#include "sprat/base/error.h"

namespace sprat {
namespace {

void expect_done(const std::error_code& status, std::string_view action, const std::string& path) {
  if (!status) return;
  errno = status.value();
  fail_system(action, path);
}

}  // namespace

std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string parent_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == path.npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

bool is_folder(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_directory(path, absent);
}

std::optional<uint64_t> size_of_file(const std::string& path) {
  std::error_code absent;
  const uint64_t size = std::filesystem::file_size(path, absent);
  return absent ? std::nullopt : std::optional(size);
}

// libstdc++'s directory_iterator ends the program if one of its allocations fails.
std::vector<std::string> entries_of(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing && (errno == ENOENT || errno == ENOTDIR)) return {};
  if (!listing) fail_system("read", folder);
  std::vector<std::string> names;
  for (errno = 0; const dirent* entry = readdir(listing.get()); errno = 0) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) fail_system("read", folder);
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> files_under(const std::string& folder) {
  std::vector<std::string> files;
  for (const std::string& name : entries_of(folder)) {
    const std::string path = folder + "/" + name;
    std::error_code absent;
    if (std::filesystem::is_directory(std::filesystem::symlink_status(path, absent))) {
      for (const std::string& inner : files_under(path)) files.push_back(name + "/" + inner);
    } else {
      files.push_back(name);
    }
  }
  return files;
}

void make_folders(const std::string& folder) {
  std::error_code status;
  std::filesystem::create_directories(folder, status);
  expect_done(status, "create", folder);
}

std::string real_path(const std::string& path) {
  std::error_code status;
  const std::filesystem::path real =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, status), status);
  return status ? path : real.string();
}

void remove_tree(const std::string& path) {
  std::error_code status;
  std::filesystem::remove_all(path, status);
  expect_done(status, "delete", path);
}

}  // namespace sprat
