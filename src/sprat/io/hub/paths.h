// The names of a repository's files.
#pragma once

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

}  // namespace sprat::hub
