#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sprat/io/gguf.h"

namespace sprat {

/// Builds all of a GGUF file (version 3) that comes before the tensors' data. The data follows in
/// the order in which the tensors were added, each with padding() after it.
class GgufHeader {
 public:
  /// A key that is set again takes its new value.
  void set_flag(const std::string& key, bool value);
  void set_count(const std::string& key, int64_t value);  ///< as u32
  void set_integer(const std::string& key, int32_t value);
  void set_number(const std::string& key, double value);  ///< as f32
  void set_text(const std::string& key, std::string_view value);
  void set_flags(const std::string& key, const std::vector<uint8_t>& values);
  void set_integers(const std::string& key, const std::vector<int32_t>& values);
  void set_numbers(const std::string& key, const std::vector<float>& values);
  void set_texts(const std::string& key, const std::vector<std::string>& values);

  bool has(const std::string& key) const { return values_.contains(key); }

  /// Sets every key of `file` but those that say how it is split and aligned.
  void copy_metadata(const GgufFile& file);
  void erase_keys_under(std::string_view prefix);

  /// `shape` has the outermost dimension first.
  void add_tensor(std::string_view name, const std::vector<int64_t>& shape, const Format& format);

  std::string bytes() const;
  /// The size of all the tensors' data, with its padding.
  uint64_t data_size() const { return data_size_; }
  /// What brings a file of `size` bytes to where a tensor may start.
  static std::string padding(uint64_t size);

 private:
  std::map<std::string, std::string> values_;  // each as in the file, starting with its type
  std::string tensors_;
  uint64_t tensor_count_ = 0;
  uint64_t data_size_ = 0;
};

}  // namespace sprat
