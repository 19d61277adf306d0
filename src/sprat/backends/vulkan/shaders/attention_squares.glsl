// What the passes of dense attention share. A workgroup sums 64 columns for a tile of rows, so a
// wider head takes several, which repeat the scores.
#include "dense_attention.glsl"
#include "functions.glsl"

// 64 rows of one head, from `first` on.
struct Tile {
  int item;
  int head;
  int first;
};

// Also gives the first of the workgroup's columns.
Tile own_tile(int head_count, int rows, int columns, out int first_column) {
  int rest = group_index();
  first_column = take_digit(rest, max(tiles_for(columns), 1)) * square_side;
  const int first = take_digit(rest, tiles_for(rows)) * square_side;
  const int head = take_digit(rest, head_count);
  return Tile(rest, head, first);
}

// The tile's rows and all those after it, of `rows` in all.
Factor rows_of(Heads of, Tile tile, int rows, int columns) {
  return Factor(of.data, of.type, offset_of(of, tile.item, tile.first, tile.head), of.row_stride,
                of.column_stride, rows - tile.first, columns);
}

// From the first tile of keys that any of these queries sees, up to the last key.
ivec2 keys_of_tile(Tile tile) {
  const int last = min(tile.first + square_side, queries) - 1;
  return ivec2(keys_of(tile.first).x / square_side * square_side, keys_of(last).y);
}

int kind_between(Tile of_queries, Tile of_keys) {
  if (!present(mask.data)) return clear;
  const int plane = min(of_queries.item, mask.distinct_items - 1) * mask.distinct_heads +
                    min(of_queries.head, mask.distinct_heads - 1);
  const int band = plane * tiles_for(queries) + of_queries.first / square_side;
  return int(uint(Bytes(mask.kinds).at[band * tiles_for(keys) + of_keys.first / square_side]));
}

// Scaled and masked, with a row for each query. Pairs that are hidden or absent get -infinity.
// `slopes` are those of the cap.
mat4 scores_between(Tile of_queries, Tile of_keys, int kind, out mat4 slopes) {
  mat4 scores =
      scale * product_of(rows_of(q, of_queries, queries, size), rows_of(k, of_keys, keys, size));
  for (int y = 0; y < 4; ++y) {
    const int query = of_queries.first + patch_row() + y;
    const ivec2 seen = query < queries ? keys_of(query) : ivec2(0);
    for (int x = 0; x < 4; ++x) {
      const int key = of_keys.first + patch_column() + x;
      float addend = key >= seen.x && key < seen.y ? 0 : -infinity;
      if (kind == mixed && addend == 0) {
        addend = mask_value(of_queries.item, of_queries.head, query, key);
      }
      const float bent = cap != 0 ? hyperbolic_tangent(scores[y][x] / cap) : 0;
      slopes[y][x] = 1 - bent * bent;
      scores[y][x] = addend == -infinity ? addend : (cap != 0 ? cap * bent : scores[y][x]) + addend;
    }
  }
  return scores;
}

// [depth][line], as a slab is.
shared float square[square_side][square_side + 4];

// Its lines become the patches' rows, or if not `by_rows` their columns.
void put_square(mat4 patches, bool by_rows) {
  barrier();
  [[unroll]] for (int i = 0; i < 16; ++i) {
    const int row = patch_row() + i / 4;
    const int column = patch_column() + i % 4;
    square[by_rows ? column : row][by_rows ? row : column] = patches[i / 4][i % 4];
  }
  barrier();
}

// The square times 64 columns of the first 64 of `rows`.
mat4 square_times(Factor rows, int first_column) {
  const Factor b = from_line(transposed(rows), first_column);
  const int line = patch_row();
  mat4 sums = mat4(0);
  for (int first = 0; first < min(square_side, b.depth); first += slab_depth) {
    barrier();
    fetch_slab(1, b, first);
    barrier();
    for (int i = 0; patch_column() < b.lines && i < slab_depth; ++i) {
      const int deep = first + i;
      const vec4 own = vec4(square[deep][line], square[deep][line + 1], square[deep][line + 2],
                            square[deep][line + 3]);
      sums += outerProduct(four_of_slab(1, i, patch_column()), own);
    }
  }
  return sums;
}

// To contiguous [items, rows, head_count, columns].
void write_sums(Address target, int type, mat4 sums, Tile tile, int first_column, int rows,
                int head_count, int columns) {
  for (int i = 0; i < 16; ++i) {
    const int row = tile.first + patch_row() + i / 4;
    const int column = first_column + patch_column() + i % 4;
    const int at = ((tile.item * rows + row) * head_count + tile.head) * columns + column;
    if (row < rows && column < columns) store_element(target, type, at, sums[i / 4][i % 4]);
  }
}
