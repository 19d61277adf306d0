// The operands of tiles.h.
#pragma once

#include "sprat/backends/gpu/prelude/prelude.h"

namespace sprat::gpu {

inline constexpr int tile_size = 64;
inline constexpr int fragment_size = 16;
inline constexpr int tile_steps = tile_size / fragment_size;
/// The chunks in a row of a tile.
inline constexpr int tile_chunks = 8;
/// So many neighbouring warps must multiply together, each its own fragment by the same tile.
inline constexpr int crew_warps = 4;

/// 64 by 64 16-bit floats in shared memory. The chunks of each row are in another order, so that a
/// column of chunks meets every bank. Hopper's matrix units expect exactly this order, and a
/// multiple of 1024 bytes before it in the Shared of its kernel.
struct Tile {
  Chunk chunks[tile_size][tile_chunks];

  SPRAT_DEVICE Chunk& at(int row, int chunk) { return chunks[row][chunk ^ (row & 7)]; }
  SPRAT_DEVICE const Chunk& at(int row, int chunk) const { return chunks[row][chunk ^ (row & 7)]; }

  SPRAT_DEVICE uint16_t element(int row, int column) const {
    return static_cast<uint16_t>(at(row, column / 8).words[column / 2 % 4] >> column % 2 * 16);
  }
};

/// In a fragment and in sums, a lane has this row and the one 8 below it.
SPRAT_DEVICE int lane_row() { return lane_index() / 4; }
/// Of every 8 columns, it has this one and the next.
SPRAT_DEVICE int lane_column() { return lane_index() % 4 * 2; }

/// A warp's 16 by 16 16-bit floats: pairs[run of 8 columns][upper or lower row].
struct Fragment {
  uint32_t pairs[2][2];
};

/// A warp's 16 by 64 floats: values[run of 8 columns][upper or lower row][column].
struct Sums {
  float values[tile_chunks][2][2];
};

/// Which way the summed dimension runs in a tile.
enum class Depth { along_rows, down_columns };

}  // namespace sprat::gpu
