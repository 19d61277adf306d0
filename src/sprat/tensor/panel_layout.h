// How a weight lies in memory. Kernels include this, so it holds only constants.
//
// A panel is 16 rows, one to a SIMD lane, so that a product needs no horizontal sums and one copy
// serves both a single token and a whole prompt. The last panel is padded with zeros.
//
// A float panel is [columns][16]. A quantised panel is a run of blocks, each of which holds those
// of these that its scheme has:
//
//   scales         [16] f16, or bytes for exponents
//   offsets        [16] f16
//   part scales    [parts][16] bytes; with narrow parts, the offset is in the high nibble
//   part offsets   [parts][16] bytes
//   codes          [groups][bits] lines
//
// A line is 64 bytes, of which row r owns those from 4r to 4r + 3. A quad is four consecutive codes
// of each row, and a group is eight quads. A code is split into a low plane of 8, 4 or 2 bits and a
// high plane of the rest. A line of a plane of b bits holds 8 / b quads, the first lowest.
#pragma once

#include "sprat/quant/scheme.h"

namespace sprat {

inline constexpr int panel_rows = 16;
inline constexpr int quad_size = 4;
inline constexpr int group_quads = group_size / quad_size;
inline constexpr int line_bytes = panel_rows * quad_size;

/// Where each array of a block starts, in bytes, and the sizes of its planes.
struct BlockLayout {
  int offsets;
  int part_scales;
  int part_offsets;
  int codes;
  int bytes;
  int low_bits;
  int high_bits;
};

static constexpr BlockLayout block_layout(Scheme scheme) {
  const int part_bytes = parts_in_block(scheme) * panel_rows;
  BlockLayout layout = {};
  layout.offsets = panel_rows * (scheme.exponent_scale ? 1 : 2);
  layout.part_scales = layout.offsets + (scheme.has_offsets ? panel_rows * 2 : 0);
  layout.part_offsets = layout.part_scales + (scheme.narrow_parts ? 0 : part_bytes);
  layout.codes = layout.part_offsets + (scheme.has_offsets ? part_bytes : 0);
  layout.bytes = layout.codes + block_size(scheme) / group_size * scheme.bits * line_bytes;
  layout.low_bits = scheme.bits >= 8 ? 8 : scheme.bits >= 4 ? 4 : 2;
  layout.high_bits = scheme.bits - layout.low_bits;
  return layout;
}

}  // namespace sprat
