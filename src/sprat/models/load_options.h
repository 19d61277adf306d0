#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace sprat {

/// Where a model's weights live. None of this changes a result.
struct LoadOptions {
  /// Maps them from a cache file. That also happens, with a notice, if they do not fit in memory.
  bool mapped = false;
  /// Keeps the system from moving them out of memory.
  bool locked = false;
  /// The most memory that they may take. By default, nine tenths of what is free.
  std::optional<int64_t> spare_bytes;
  /// Called as a cache file is written.
  std::function<void(uint64_t done, uint64_t total)> progress = [](uint64_t, uint64_t) {};
  /// Called with a line that the user should see.
  std::function<void(const std::string& line)> notice = [](const std::string&) {};
};

}  // namespace sprat
