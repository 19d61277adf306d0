#include "sprat/io/dense_files.h"

#include "sprat/base/folders.h"
#include "sprat/base/json.h"
#include "sprat/io/old/zig_reader.h"
#include "sprat/io/old/znn.h"

namespace sprat {

// The header is searched and not parsed, so that a file which ends inside it is still known.
bool is_dense_network(const std::string& path) {
  if (!size_of_file(path)) return false;
  const MappedFile file(path);
  if (file.text().starts_with(old::znn_signature)) return true;
  uint64_t size = 0;
  if (file.text().copy(reinterpret_cast<char*>(&size), sizeof size) < sizeof size) return false;
  return size <= UINT32_MAX &&
         file.text().substr(sizeof size, size).find(json_quote(dense_version_key)) !=
             std::string_view::npos;
}

std::string dense_container(const std::string& path) {
  const MappedFile file(path);
  return file.text().starts_with(old::znn_signature) ? old::ZigReader(file, "znn").container()
                                                     : "safetensors";
}

}  // namespace sprat
