#pragma once

#include <vector>

#include "sprat/quant/scheme.h"

namespace sprat {

/// Values of a scheme, freed from the way that a file arranges their bits. Arrays that the scheme
/// has no use for are left alone.
struct Unpacked {
  uint8_t* codes;         ///< one for each value
  uint16_t* scales;       ///< one for each block: the bits of an f16, or an exponent
  uint16_t* offsets;      ///< one for each block: the bits of an f16, which is added
  int8_t* part_scales;    ///< one for each part
  uint8_t* part_offsets;  ///< one for each part

  /// The same arrays from a value on, which must start a block.
  Unpacked from(int64_t value, Scheme scheme) const {
    const int64_t block = value / block_size(scheme);
    const int64_t part = block * parts_in_block(scheme);
    return {codes + value, scales + block, offsets + block, part_scales + part,
            part_offsets + part};
  }
};

/// Room for `count` values of any scheme.
class UnpackedBuffer {
 public:
  explicit UnpackedBuffer(int64_t count)
      : codes_(count),
        scales_(count / group_size),
        offsets_(count / group_size),
        part_scales_(count / 16),
        part_offsets_(count / 16) {}

  Unpacked arrays() {
    return {codes_.data(), scales_.data(), offsets_.data(), part_scales_.data(),
            part_offsets_.data()};
  }

 private:
  std::vector<uint8_t> codes_;
  std::vector<uint16_t> scales_;
  std::vector<uint16_t> offsets_;
  std::vector<int8_t> part_scales_;
  std::vector<uint8_t> part_offsets_;
};

}  // namespace sprat
