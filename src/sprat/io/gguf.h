#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sprat/io/gguf_value.h"
#include "sprat/io/stored_tensor.h"

namespace sprat {

/// A GGUF file of version 2 or 3, little-endian. Every count and offset is checked on opening.
class GgufFile {
 public:
  /// Given any part of a split model, opens all its parts; with FileExtent::header, the first.
  explicit GgufFile(const std::string& path, FileExtent extent = FileExtent::whole);
  /// Opens every part, given in order.
  GgufFile(const std::vector<std::string>& parts, FileExtent extent);

  /// The length of the header that `start` begins, or 0 if the header goes on past its end.
  static size_t header_size(std::span<const std::byte> start, const std::string& source);

  const std::string& path() const { return file_->path(); }
  const std::map<std::string, GgufValue, std::less<>>& metadata() const { return metadata_; }
  const std::vector<StoredTensor>& tensors() const { return tensors_; }

  /// Null if the key is absent.
  const GgufValue* find(std::string_view key) const;
  /// Throws if the key is absent.
  const GgufValue& at(std::string_view key) const;

 private:
  GgufFile() = default;
  void open_part(const std::string& path, FileExtent extent);
  void open_parts(const std::vector<std::string>& parts, FileExtent extent);

  std::shared_ptr<const MappedFile> file_;
  std::map<std::string, GgufValue, std::less<>> metadata_;
  std::vector<StoredTensor> tensors_;
};

/// The paths of all the parts, in order, if `path` is named like "x-00002-of-00003.gguf";
/// otherwise just `path`.
std::vector<std::string> gguf_part_paths(const std::string& path);

}  // namespace sprat
