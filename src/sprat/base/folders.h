// Taking paths apart, and looking at folders. Failures are sprat's errors.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sprat {

std::string base_name(const std::string& path);
std::string parent_of(const std::string& path);

bool is_folder(const std::string& path);
/// Nothing unless `path` leads to a regular file.
std::optional<uint64_t> size_of_file(const std::string& path);
/// The sorted names in a folder. One that does not exist has none.
std::vector<std::string> entries_of(const std::string& folder);
/// The sorted relative paths of the files and links at any depth. Links are not entered.
std::vector<std::string> files_under(const std::string& folder);
void make_folders(const std::string& folder);
/// `path` made absolute, with every link resolved as far as it exists.
std::string real_path(const std::string& path);
/// Deletes a file, a link or a whole folder, and nothing that a link leads to.
void remove_tree(const std::string& path);

}  // namespace sprat
