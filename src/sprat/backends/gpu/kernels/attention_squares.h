// What the passes of dense attention in f32 arithmetic share. A square of scores is a mask's tile.
#pragma once

#include "sprat/backends/gpu/kernels/activations.h"
#include "sprat/backends/gpu/kernels/attention_walks.h"
#include "sprat/backends/gpu/kernels/float_tiles.h"

namespace sprat::gpu {

static_assert(square_size == mask_tile);

struct SquareAttentionKernel : KernelDefaults {
  static constexpr int threads = square_threads;
  struct Shared {
    Slab slabs[2];
    SharedSquare weights;
  };
};

/// A block's sums for 64 rows of one head. Wider heads take several blocks, which repeat the
/// scores.
struct HeadSums {
  static constexpr int squares = 2;
  static constexpr int width = squares * square_size;

  static constexpr int parts_for(int columns) { return greater((columns + width - 1) / width, 1); }

  int first_column;
  Patch patches[squares];

  /// Adds the shared weights times the first 64 of `rows`.
  SPRAT_DEVICE void add(SquareAttentionKernel::Shared& shared, const Factor& rows) {
    // nvcc would not unroll a loop over the two, and would keep the sums in memory.
    const Factor left = rows.transposed().from_line(first_column);
    const Factor right = left.from_line(square_size);
    if (left.lines > 0) shared.weights.add_product(patches[0], left, shared.slabs[0]);
    if (right.lines > 0) shared.weights.add_product(patches[1], right, shared.slabs[0]);
  }

  SPRAT_DEVICE void scale_row(int row, float factor) {
    SPRAT_UNROLL
    for (int i = 0; i < squares * patch_size; ++i) {
      patches[i / patch_size].values[row][i % patch_size] *= factor;
    }
  }

  /// To contiguous [items, rows, heads, columns].
  SPRAT_DEVICE void write(void* target, Element type, const HeadTile& tile, int rows, int heads,
                          int columns) const {
    SPRAT_UNROLL
    for (int y = 0; y < patch_size; ++y) {
      const int row = tile.first + patch_row() + y;
      const int64_t start = ((int64_t{tile.item} * rows + row) * heads + tile.head) * columns;
      SPRAT_UNROLL
      for (int i = 0; i < squares * patch_size; ++i) {
        const int x = first_column + i / patch_size * square_size + patch_column() + i % patch_size;
        const float value = patches[i / patch_size].values[y][i % patch_size];
        if (row < rows && x < columns) store_element(target, type, start + x, value);
      }
    }
  }
};

/// The tile's rows and all those after it, of `length` in all.
SPRAT_DEVICE Factor rows_of(const HeadsView& view, const HeadTile& tile, int length, int columns) {
  return {view.data,       view.type,          row_offset(view, tile.item, tile.first, tile.head),
          view.row_stride, view.column_stride, length - tile.first,
          columns};
}

/// Scaled and masked, with a row for each query. Pairs that are hidden or absent get -infinity.
/// Any `gradients` are multiplied by the slope of the cap.
SPRAT_DEVICE Patch scores_of(const DenseAttentionCall& call, const Meeting& meeting, Slab* slabs,
                             Patch* gradients = nullptr) {
  const auto& [queries, keys, kind] = meeting;
  Patch scores = {};
  add_product<1>(&scores, rows_of(call.q, queries, call.queries, call.size),
                 rows_of(call.k, keys, call.keys, call.size), slabs);
  SPRAT_UNROLL
  for (int y = 0; y < patch_size; ++y) {
    const int query = queries.first + patch_row() + y;
    const RowRange seen = query < call.queries ? keys_of(call, query) : RowRange{};
    SPRAT_UNROLL
    for (int x = 0; x < patch_size; ++x) {
      const int key = keys.first + patch_column() + x;
      float addend = seen.holds(key) ? 0 : -INFINITY;
      if (kind == TileKind::mixed && seen.holds(key)) {
        addend = mask_value(call.mask, queries.item, queries.head, query, key);
      }
      float score = call.scale * scores.values[y][x];
      if (call.cap != 0) {
        const float bent = 2 * sigmoid(2 * score * reciprocal(call.cap)) - 1;
        score = call.cap * bent;
        if (gradients != nullptr) gradients->values[y][x] *= 1 - bent * bent;
      }
      scores.values[y][x] = addend == -INFINITY ? addend : score + addend;
    }
  }
  return scores;
}

}  // namespace sprat::gpu
