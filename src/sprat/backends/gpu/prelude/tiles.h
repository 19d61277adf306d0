// The matrix units. Each header below defines, for T of Half or BFloat:
//
//   multiply<T, Way>(sums, a, tile, step), where Way is one of
//     Depth::along_rows     sums[r][n] += a[r][k] tile[n][16 step + k]
//     Depth::down_columns   sums[r][n] += a[r][k] tile[16 step + k][n]
//
// They may run in the background, so they come between begin_multiplies() and commit_multiplies().
// Their tiles must stay as they are, and their sums unread, until await_multiplies<N>() has left at
// most the N latest commits pending, and settle(sums) has been called. Whoever has written to a
// tile calls publish_tiles() before the barrier that hands it over. Settling sums or a fragment
// before begin_multiplies() keeps the compiler from computing them between the products.
#pragma once

#include "sprat/backends/gpu/prelude/tile_types.h"

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
#include "sprat/backends/gpu/prelude/tiles_hopper.h"
#else
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
#include "sprat/backends/gpu/prelude/tiles_turing.h"
#elif SPRAT_EMULATED_LANES == 32
#include "sprat/backends/gpu/prelude/tiles_emulated.h"
#else
#include "sprat/backends/gpu/prelude/tiles_shuffled.h"
#endif

namespace sprat::gpu {

// These all multiply at once.
SPRAT_DEVICE void publish_tiles() {}
SPRAT_DEVICE void begin_multiplies() {}
SPRAT_DEVICE void commit_multiplies() {}
template <int Pending>
SPRAT_DEVICE void await_multiplies() {}
SPRAT_DEVICE void settle(Sums&) {}
SPRAT_DEVICE void settle(Fragment&) {}

}  // namespace sprat::gpu
#endif

namespace sprat::gpu {

/// Sixteen columns of sums, as the first factor of another product.
template <class T>
SPRAT_DEVICE Fragment fragment_of(const Sums& sums, int step) {
  Fragment fragment;
  SPRAT_UNROLL
  for (int i = 0; i < 4; ++i) {
    const float(&pair)[2] = sums.values[2 * step + i / 2][i % 2];
    fragment.pairs[i / 2][i % 2] = pair_of<T>(pair[0], pair[1]);
  }
  return fragment;
}

/// Sixteen rows of a tile from `first_row` on, and its columns from 16 * step on.
SPRAT_DEVICE Fragment fragment_of(const Tile& tile, int first_row, int step) {
  Fragment fragment;
  SPRAT_UNROLL
  for (int i = 0; i < 4; ++i) {
    fragment.pairs[i / 2][i % 2] =
        tile.at(first_row + lane_row() + i % 2 * 8, 2 * step + i / 2).words[lane_column() / 2];
  }
  return fragment;
}

}  // namespace sprat::gpu
