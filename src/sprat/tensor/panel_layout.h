// How a weight lies in memory. Kernels include this, so it holds only constants.
//
// A panel is 16 rows, one to a SIMD lane, so that a product needs no horizontal sums and one copy
// serves both a single token and a whole prompt. The last panel is padded with zeros.
//
// A float panel is [columns][16]. A quantised panel is a run of blocks, one for each group of 32
// columns:
//
//   scales   16 f16, one for each row
//   codes    lines of 64 bytes, in which row r owns the bytes from 4r to 4r + 3
//
// A quad is four consecutive codes of each row. An 8-bit line is one quad. A 4-bit line is two:
// an even quad in the low nibbles, and the next in the high ones.
#pragma once

#include "sprat/quant/scheme.h"

namespace sprat {

inline constexpr int panel_rows = 16;
inline constexpr int quad_size = 4;
inline constexpr int group_quads = group_size / quad_size;
inline constexpr int line_bytes = panel_rows * quad_size;
inline constexpr int block_scale_bytes = panel_rows * 2;

}  // namespace sprat
