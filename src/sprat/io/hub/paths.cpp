#include "sprat/io/hub/paths.h"

#include <dirent.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <span>

#include "sprat/base/error.h"

namespace sprat::hub {
namespace {

namespace fs = std::filesystem;

void check(const std::error_code& status, std::string_view action, const std::string& path) {
  if (!status) return;
  errno = status.value();
  fail_system(action, path);
}

}  // namespace

bool contains(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

std::string some_of(const Names& names) {
  constexpr size_t shown = 30;
  if (names.size() <= shown) return join(names);
  return formatted("{} and {} more", join(std::span(names).first(shown)), names.size() - shown);
}

bool stays_inside(std::string_view path) {
  return std::ranges::none_of(split(path, '/'), [](const std::string& part) {
    return part.empty() || part == "." || part == ".." || part.find('\0') != part.npos;
  });
}

bool is_hash(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == text.npos;
}

std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string parent_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == path.npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

bool is_folder(const std::string& path) {
  std::error_code absent;
  return fs::is_directory(path, absent);
}

std::optional<uint64_t> size_of(const std::string& path) {
  std::error_code absent;
  const uint64_t size = fs::file_size(path, absent);
  return absent ? std::nullopt : std::optional(size);
}

// libstdc++'s directory_iterator ends the program if one of its allocations fails.
Names entries_of(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing && (errno == ENOENT || errno == ENOTDIR)) return {};
  if (!listing) fail_system("read", folder);
  Names names;
  for (errno = 0; const dirent* entry = readdir(listing.get()); errno = 0) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) fail_system("read", folder);
  std::ranges::sort(names);
  return names;
}

Names files_under(const std::string& folder) {
  Names files;
  for (const std::string& name : entries_of(folder)) {
    const std::string path = folder + "/" + name;
    std::error_code absent;
    if (fs::is_directory(fs::symlink_status(path, absent))) {
      for (const std::string& inner : files_under(path)) files.push_back(name + "/" + inner);
    } else {
      files.push_back(name);
    }
  }
  return files;
}

void make_folders(const std::string& folder) {
  std::error_code status;
  fs::create_directories(folder, status);
  check(status, "create", folder);
}

std::string real_path(const std::string& path) {
  std::error_code status;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, status), status);
  return status ? path : real.string();
}

void remove_tree(const std::string& path) {
  std::error_code status;
  fs::remove_all(path, status);
  check(status, "delete", path);
}

}  // namespace sprat::hub
