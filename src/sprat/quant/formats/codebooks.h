// The IQ1, IQ2 and IQ3 formats store an index into a codebook for every four or eight values.
#pragma once

#include <array>
#include <bit>

#include "sprat/quant/bit_fields.h"

namespace sprat::codebooks {

/// Each byte of an entry is one value's digit: the rank of its magnitude, or in `iq1` of its level.
extern const std::array<uint64_t, 2048> iq1;
extern const std::array<uint64_t, 256> iq2_xxs;
extern const std::array<uint64_t, 512> iq2_xs;
extern const std::array<uint64_t, 1024> iq2_s;
extern const std::array<uint32_t, 256> iq3_xxs;
extern const std::array<uint32_t, 512> iq3_s;

/// Writes eight codes of `Bits`: each is a digit, under one bit of `signs`.
template <int Bits>
void write_codes(uint64_t digits, uint8_t signs, uint8_t* codes) {
  const uint64_t eight = digits | bits_to_bytes(signs) << (Bits - 1);
  std::memcpy(codes, &eight, sizeof eight);
}

/// Eight signs from the lowest seven bits. The last makes the number of negative values even.
inline uint8_t even_signs(uint32_t bits) { return (bits & 127) | std::popcount(bits & 127) << 7; }

/// A part's scale from the bits that store it.
inline int8_t odd_scale(uint32_t bits) { return static_cast<int8_t>(2 * bits + 1); }

/// Scales stored two to a byte.
template <size_t Count>
void read_odd_scales(const uint8_t (&bytes)[Count], int8_t* scales) {
  for (size_t i = 0; i < 2 * Count; ++i) scales[i] = odd_scale(bytes[i / 2] >> i % 2 * 4 & 15);
}

/// A word that need not be aligned: four fields for even_signs(), and above them a part's scale.
struct SignsAndScale {
  uint16_t halves[2];

  uint8_t signs(int index) const {
    return even_signs((halves[0] | uint32_t{halves[1]} << 16) >> 7 * index);
  }
  int8_t scale() const { return odd_scale(halves[1] >> 12); }
};

}  // namespace sprat::codebooks
