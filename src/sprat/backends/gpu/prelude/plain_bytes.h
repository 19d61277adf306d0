// The prelude's functions of bytes, where no instruction can be named for them.
#pragma once

#include <cstdint>

namespace sprat::gpu::plain {

constexpr int dot4(uint32_t a, uint32_t b, int sum) {
  for (int i = 0; i < 32; i += 8) sum += static_cast<int8_t>(a >> i) * static_cast<int8_t>(b >> i);
  return sum;
}

constexpr uint32_t pick_bytes(uint32_t a, uint32_t b, uint32_t picks) {
  const uint64_t both = uint64_t{b} << 32 | a;
  uint32_t picked = 0;
  for (int i = 0; i < 4; ++i) picked |= (both >> 8 * (picks >> 4 * i & 7) & 0xFF) << 8 * i;
  return picked;
}

}  // namespace sprat::gpu::plain
