// tiles.h without matrix units: each lane gathers its rows of the fragment, and reads the tile.
#pragma once

#include "sprat/backends/gpu/prelude/tile_types.h"

namespace sprat::gpu {

template <class T, Depth Way>
SPRAT_DEVICE void multiply(Sums& sums, const Fragment& a, const Tile& tile, int step) {
  SPRAT_KEEP_LOOP
  for (int k = 0; k < fragment_size; ++k) {
    float factors[2];
    SPRAT_UNROLL
    for (int row = 0; row < 2; ++row) {
      const uint32_t pair =
          shuffle(k < 8 ? a.pairs[0][row] : a.pairs[1][row], lane_row() * 4 + k / 2 % 4);
      factors[row] = to_float(T{static_cast<uint16_t>(pair >> k % 2 * 16)});
    }
    const int depth = step * fragment_size + k;
    SPRAT_UNROLL
    for (int i = 0; i < 2 * tile_chunks; ++i) {
      const int column = i / 2 * 8 + lane_column() + i % 2;
      const float b = to_float(
          T{Way == Depth::along_rows ? tile.element(column, depth) : tile.element(depth, column)});
      sums.values[i / 2][0][i % 2] += factors[0] * b;
      sums.values[i / 2][1][i % 2] += factors[1] * b;
    }
  }
}

}  // namespace sprat::gpu
