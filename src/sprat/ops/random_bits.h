// Random bits as a function of keys and a position. Kernels include this, so its functions are
// static. `Bits` is uint32_t, or a register of them.
#pragma once

#include <cstdint>

namespace sprat {

/// MurmurHash3's finaliser: one to one, and each bit changes about half of the result's.
template <class Bits>
static constexpr Bits scrambled(Bits bits) {
  bits = (bits ^ bits >> 16) * 0x85EBCA6BU;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35U;
  return bits ^ bits >> 16;
}

template <class Bits>
static constexpr Bits random_bits(uint32_t first_key, uint32_t second_key, Bits position) {
  return scrambled(scrambled(position ^ first_key) + second_key);
}

}  // namespace sprat
