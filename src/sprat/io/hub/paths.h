// Names of files, and looking at folders. Failures are sprat's errors.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sprat::hub {

using Names = std::vector<std::string>;

bool contains(const Names& names, std::string_view name);
/// The first few names, for a message.
std::string some_of(const Names& names);

/// Whether `path`, taken from any folder, stays inside that folder.
bool stays_inside(std::string_view path);
/// Whether `text` is a SHA-1 or a SHA-256 in hex, as commits and blobs are named.
bool is_hash(std::string_view text);

std::string base_name(const std::string& path);
std::string parent_of(const std::string& path);

bool is_folder(const std::string& path);
/// Nothing unless `path` leads to a regular file.
std::optional<uint64_t> size_of(const std::string& path);
/// The sorted names in a folder. One that does not exist has none.
Names entries_of(const std::string& folder);
/// The sorted relative paths of the files and links at any depth. Links are not entered.
Names files_under(const std::string& folder);
void make_folders(const std::string& folder);
/// `path` made absolute, with every link resolved as far as it exists.
std::string real_path(const std::string& path);
/// Deletes a file, a link or a whole folder, and nothing that a link leads to.
void remove_tree(const std::string& path);

}  // namespace sprat::hub
