#pragma once

#include <cstddef>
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

  /// Stops `part` of bytes() counting towards the process's memory. It stays readable.
  void release(std::span<const std::byte> part) const;

 private:
  std::string path_;
  std::span<const std::byte> bytes_;
};

/// The bytes of a file, which may also be a pipe or a device.
std::string read_file(const std::string& path);

}  // namespace sprat
