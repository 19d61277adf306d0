// tiles.h on the emulator: a warp's lanes meet, and the product is made once for them all.
#pragma once

#include "sprat/backends/gpu/prelude/tile_types.h"

namespace sprat::gpu {

struct LaneProduct {
  Sums& sums;
  const Fragment& a;
  const Tile& tile;
  int step;
};

template <class T, Depth Way>
void multiply_for_warp(void* const* lanes) {
  const auto of = [&](int lane) -> LaneProduct& { return *static_cast<LaneProduct*>(lanes[lane]); };
  const Tile& tile = of(0).tile;
  float b[fragment_size][tile_size];
  for (int k = 0; k < fragment_size; ++k) {
    const int depth = of(0).step * fragment_size + k;
    for (int n = 0; n < tile_size; ++n) {
      b[k][n] =
          to_float(T{Way == Depth::along_rows ? tile.element(n, depth) : tile.element(depth, n)});
    }
  }
  for (int row = 0; row < fragment_size; ++row) {
    float sums[tile_size] = {};
    for (int k = 0; k < fragment_size; ++k) {
      const uint32_t pair = of(row % 8 * 4 + k / 2 % 4).a.pairs[k / 8][row / 8];
      const float a = to_float(T{static_cast<uint16_t>(pair >> k % 2 * 16)});
      for (int n = 0; n < tile_size; ++n) sums[n] += a * b[k][n];
    }
    for (int n = 0; n < tile_size; ++n) {
      of(row % 8 * 4 + n / 2 % 4).sums.values[n / 8][row / 8][n % 2] += sums[n];
    }
  }
}

template <class T, Depth Way>
void multiply(Sums& sums, const Fragment& a, const Tile& tile, int step) {
  LaneProduct mine = {sums, a, tile, step};
  emulator::meet(&mine, multiply_for_warp<T, Way>);
}

}  // namespace sprat::gpu
