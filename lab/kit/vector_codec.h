// Three ways to pack a vector into a few bits a value.
#pragma once

#include "sprat/sprat.h"

namespace sprat::lab {

struct VectorCodec {
  enum class Method {
    uniform,   ///< even steps from its least value to its largest, which are kept as f16
    rotated,   ///< the same after a random rotation
    codebook,  ///< rotated, and then Lloyd and Max's levels and an f16 scale, as in --kv tq4
  };

  Method method;
  int bits;  ///< from 1 to 16, and 4 for the codebook
  uint64_t seed;

  /// Such as "rotated, 4 bits".
  std::string name() const;

  /// All that decode() needs of vectors [count, size]: for each, its f16 numbers and then its
  /// codes, the first in the lowest bits. Throws if there are none, or if f16 cannot hold those
  /// numbers.
  std::vector<uint8_t> encode(const Tensor& vectors) const;
  Tensor decode(std::span<const uint8_t> bytes, int64_t size) const;
};

}  // namespace sprat::lab
