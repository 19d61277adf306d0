// What the kernels of a GemmCall share: which results a block has, and how it finishes them.
#pragma once

#include "sprat/backends/gpu/kernels/any_floats.h"
#include "sprat/backends/gpu/kernels/gemm.h"

namespace sprat::gpu {

/// Counted in elements.
SPRAT_DEVICE int64_t matrix_offset(const Matrices& matrices, const BatchShape& batch, int index) {
  int64_t offset = 0;
  SPRAT_UNROLL
  for (int i = 0; i < batch_rank; ++i) {
    if (index == 0) break;
    offset += index % batch.sizes[i] * matrices.batch_strides[i];
    index /= batch.sizes[i];
  }
  return offset;
}

struct Corner {
  int matrix;
  int row;
  int column;
};

/// A block has `Height` by `Width` results.
template <int Height, int Width>
struct GemmGrid {
  static constexpr int64_t blocks(const GemmCall& call) {
    return call.batch.count() * blocks_for(call.rows, Height) * blocks_for(call.columns, Width);
  }

  /// Blocks go down short bands, so that those that run together share both factors in the cache.
  SPRAT_DEVICE static Corner corner(const GemmCall& call) {
    constexpr int band = 16;
    const int down = static_cast<int>(blocks_for(call.rows, Height));
    const int across = static_cast<int>(blocks_for(call.columns, Width));
    const int index = block_index() % (down * across);
    const int top = index / across / band * band;
    const int height = lesser(down - top, band);
    const int in_band = index - top * across;
    return {block_index() / (down * across), (top + in_band % height) * Height,
            in_band / height * Width};
  }
};

/// Products on their way out through shared memory, which turns any layout into whole lines.
template <int Rows>
struct FinishedProducts {
  static constexpr int width = 64;

  alignas(Chunk) float values[Rows][width + 4];

  template <int Threads>
  SPRAT_DEVICE void write(const GemmCall& call, const Corner& corner) const {
    constexpr int octets = width / octet_size;
    const int x = thread_index() % octets * octet_size;
    const int column = corner.column + x;
    const int count = call.columns - column;
    if (count <= 0) return;
    SPRAT_KEEP_LOOP
    for (int y = thread_index() / octets; y < Rows; y += Threads / octets) {
      const int row = corner.row + y;
      if (row >= call.rows) break;
      float results[octet_size];
      SPRAT_UNROLL
      for (int i = 0; i < octet_size; ++i) results[i] = call.alpha * values[y][x + i];
      SPRAT_KEEP_LOOP
      for (int term = 0; term < 2; ++term) {
        const Matrices& addend = term == 0 ? call.c : call.bias;
        if (addend.data == nullptr) continue;
        const int64_t at = matrix_offset(addend, call.batch, corner.matrix) +
                           row * addend.row_stride + column * addend.column_stride;
        SPRAT_UNROLL
        for (int i = 0; i < octet_size; ++i) {
          const int64_t own = at + lesser(i, count - 1) * addend.column_stride;
          results[i] += (term == 0 ? call.beta : 1) * load_element(addend.data, addend.type, own);
        }
      }
      const int64_t at = (int64_t{corner.matrix} * call.rows + row) * call.columns + column;
      store_floats(call.result, call.type, at, Octet<float>::rounding(results), count);
    }
  }
};

}  // namespace sprat::gpu
