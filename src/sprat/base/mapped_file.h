#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace sprat {

/// A whole regular file, mapped for reading.
class MappedFile {
 public:
  explicit MappedFile(std::string path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  const std::string& path() const { return path_; }
  std::span<const std::byte> bytes() const { return bytes_; }
  std::string_view text() const {
    return {reinterpret_cast<const char*>(bytes_.data()), bytes_.size()};
  }
  /// When the file had last been changed as it was opened, in nanoseconds since 1970.
  int64_t modified_ns() const { return modified_ns_; }

  /// Stops `part` of bytes() counting towards the process's memory. It stays readable.
  void release(std::span<const std::byte> part) const;

 private:
  std::string path_;
  std::span<const std::byte> bytes_;
  int64_t modified_ns_ = 0;
};

/// The bytes of a file, which may also be a pipe or a device.
std::string read_file(const std::string& path);

}  // namespace sprat
