#include "sprat/base/digest.h"

#include "sprat/base/strings.h"

namespace sprat {

std::string digest(std::span<const std::byte> bytes) {
  uint64_t hash = 0xCBF29CE484222325;  // FNV-1a
  for (const std::byte byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
  return formatted("{:016x}", hash * 0x9E3779B97F4A7C15);  // lifts the last bytes to the top digits
}

}  // namespace sprat
