// The records that the containers from before GGUF are made of: GGML, GGMF, GGJT and GGCC.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "sprat/io/stored_tensor.h"

namespace sprat::old {

/// In the order of their making.
enum class Container { ggml, ggmf, ggjt, ggcc };

/// Whether the first bytes of a file are the signature of one of the containers.
bool has_signature(std::string_view start);

/// Steps through a file, from the end of its signature and version. Whatever lies past the end of
/// the file or makes no sense is an error, before anything is allocated for it.
class RecordReader {
 public:
  /// The file must have a signature.
  explicit RecordReader(std::shared_ptr<const MappedFile> file);

  const std::string& path() const { return file_->path(); }
  Container container() const { return container_; }
  /// Such as "ggjt v3".
  std::string container_name() const;
  bool at_end() const { return rest_.empty(); }

  template <class Number>
  Number next(std::string_view inside = "its header") {
    Number value = {};
    take(sizeof value, inside).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  /// A token or half of a merge, after its length.
  std::string_view next_text();

  /// The name in the next tensor's record, which stays unread.
  std::string_view next_tensor_name() const;
  /// `file_type` is the header's, which in GGML tells the layout of quantised blocks.
  StoredTensor next_tensor(int64_t file_type);

  [[noreturn]] void damaged(std::string_view how) const;

 private:
  struct TensorHead {
    std::string_view name;
    std::vector<int64_t> shape;
    uint32_t type = 0;
  };

  std::string_view take(uint64_t size, std::string_view inside);
  TensorHead next_tensor_head();
  const Format& format_of(const TensorHead& head, int64_t file_type) const;

  std::shared_ptr<const MappedFile> file_;
  std::string_view rest_;
  Container container_ = Container::ggml;
  uint32_t version_ = 0;
};

}  // namespace sprat::old
