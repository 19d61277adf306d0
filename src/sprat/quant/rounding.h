// Chooses the scales and codes of a block for any scheme, so that a format need only store them.
#pragma once

#include <algorithm>
#include <array>

#include "sprat/quant/scheme.h"

namespace sprat {

/// One block, as in Unpacked. Where parts have offsets, `offset` is never positive.
struct RoundedBlock {
  uint8_t codes[two_level_block];
  uint16_t scale;
  uint16_t offset;
  int8_t part_scales[two_level_block / 16];
  uint8_t part_offsets[two_level_block / 16];
};

/// Finds the nearest of 16 ascending levels in one step.
class LevelTable {
 public:
  explicit constexpr LevelTable(const std::array<int8_t, 16>& levels) {
    // Two whole levels meet at a multiple of a half, so one entry for each half is exact.
    for (int half = 0, code = 0; half < size; ++half) {
      if (code < 15 && half - size / 2 >= levels[code] + levels[code + 1]) ++code;
      codes[half] = code;
      nearest[half] = levels[code];
    }
  }

  static constexpr int size = 512;
  /// Both are indexed by `2 * value + size / 2`, rounded down.
  std::array<uint8_t, size> codes = {};
  std::array<float, size> nearest = {};
};

/// Rounds `block_size(scheme)` values, seeking the least squared error with large values counting
/// for more. A part's scale and offset have `part_bits`; without offsets the scale is signed.
/// A NaN, or a value too large for the scale, gives a scale that is not finite.
RoundedBlock round_block(const float* values, Scheme scheme, int part_bits = 0,
                         const LevelTable* table = nullptr);

}  // namespace sprat
