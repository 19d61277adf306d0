// What zig-nn's checkpoints are made of: numbers and f64 arrays, with no padding.
#pragma once

#include <string>
#include <vector>

#include "sprat/base/mapped_file.h"

namespace sprat::old {

/// Neither format may hold more.
inline constexpr int64_t most_zig_parameters = 1 << 24;

/// Steps through a file, from the end of its signature and version. Whatever lies past the end of
/// the file is an error, before anything is allocated for it.
class ZigReader {
 public:
  /// The file must outlive this. `format` names it in errors.
  ZigReader(const MappedFile& file, std::string_view format);

  uint32_t version() const { return version_; }
  /// Such as "znn v3".
  const std::string& container() const { return container_; }

  std::string_view take(uint64_t size, std::string_view inside);
  template <class Number>
  Number next(std::string_view inside = "its header") {
    Number value = {};
    take(sizeof value, inside).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  /// A u32 that must be from 1 to `most`.
  int64_t next_size(std::string_view what, int64_t most, std::string_view inside = "its header");
  /// The next [rows, columns] parameters in f32, as [columns, rows] if `turned`.
  std::vector<float> next_matrix(int64_t rows, int64_t columns, bool turned, std::string_view name);

  [[noreturn]] void damaged(std::string_view how) const;

 private:
  const MappedFile& file_;
  std::string_view rest_;
  uint32_t version_ = 0;
  std::string container_;
  int64_t parameters_ = 0;
};

}  // namespace sprat::old
