#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sprat/io/gguf_value.h"
#include "sprat/io/stored_tensor.h"

namespace sprat {

namespace old {
struct Vocabulary;
}

/// A little-endian GGUF file, or a file from before GGUF as if it had been converted. Every count
/// and offset is checked on opening.
class GgufFile {
 public:
  /// Given any part of a split model, opens all its parts; with FileExtent::header, the first.
  /// An old file must be whole, and `model_type` is as in LocateOptions.
  explicit GgufFile(const std::string& path, FileExtent extent = FileExtent::whole,
                    std::string_view model_type = {});
  /// Opens every part, given in order.
  GgufFile(const std::vector<std::string>& parts, FileExtent extent);

  /// The length of the header that `start` begins, or 0 if the header goes on past its end.
  static size_t header_size(std::span<const std::byte> start, const std::string& source);

  const std::string& path() const { return file_->path(); }
  const std::map<std::string, GgufValue, std::less<>>& metadata() const { return metadata_; }
  const std::vector<StoredTensor>& tensors() const { return tensors_; }

  /// "gguf", or an old container with its version, such as "ggjt v3".
  const std::string& container() const { return container_; }
  /// Null for GGUF. An old file has this instead of a tokenizer's keys, which cannot describe it.
  const old::Vocabulary* old_vocabulary() const { return old_vocabulary_.get(); }

  /// Null if the key is absent.
  const GgufValue* find(std::string_view key) const;
  /// Throws if the key is absent.
  const GgufValue& at(std::string_view key) const;

 private:
  GgufFile() = default;
  void open_part(const std::string& path, FileExtent extent, std::string_view model_type = {});
  void open_parts(const std::vector<std::string>& parts, FileExtent extent,
                  std::string_view model_type = {});
  void open_old(std::string_view model_type);

  std::shared_ptr<const MappedFile> file_;
  std::map<std::string, GgufValue, std::less<>> metadata_;
  std::vector<StoredTensor> tensors_;
  std::string container_ = "gguf";
  std::shared_ptr<const std::string> old_header_;  ///< what an old file's metadata points into
  std::shared_ptr<const old::Vocabulary> old_vocabulary_;
};

/// Whether the first four bytes of a file are those of one that GgufFile opens.
bool has_gguf_signature(std::string_view start);

/// The paths of all the parts, in order, if `path` is named like "x-00002-of-00003.gguf";
/// otherwise just `path`.
std::vector<std::string> gguf_part_paths(const std::string& path);

}  // namespace sprat
