// Tells the file of a dense network from those of other models.
#pragma once

#include <string>
#include <string_view>

namespace sprat {

/// In the metadata of a safetensors file, the version of the format.
inline constexpr std::string_view dense_version_key = "sprat.dense_network";

/// Whether `path` is a ZNN file, or a safetensors file with that key. It may yet be damaged.
bool is_dense_network(const std::string& path);

/// "safetensors", or such as "znn v3".
std::string dense_container(const std::string& path);

}  // namespace sprat
