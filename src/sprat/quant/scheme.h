#pragma once

#include <cstdint>

namespace sprat {

/// How many consecutive values of a row share a scale.
inline constexpr int group_size = 32;

/// All that a kernel knows of a quantised format: each value is `scale * (code - zero)`, with an
/// unsigned code of `bits` bits and one scale for each group.
struct Scheme {
  int bits = 0;
  int zero = 0;

  bool operator==(const Scheme&) const = default;
};

inline constexpr Scheme symmetric8{.bits = 8, .zero = 128};
inline constexpr Scheme symmetric4{.bits = 4, .zero = 8};

/// One group, freed from the way that a file arranges its bits.
struct Group {
  uint16_t scale;  ///< the bits of an f16
  uint8_t codes[group_size];
};

}  // namespace sprat
