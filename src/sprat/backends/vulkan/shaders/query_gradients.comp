#version 460
#include "prelude.glsl"

#include "pair_gradients.glsl"

void main() {
  int first_column;
  const Tile own = own_tile(heads, queries, size, first_column);
  const ivec2 seen = keys_of_tile(own);
  mat4 sums = mat4(0);
  Tile met = Tile(own.item, key_head_of(own.head), seen.x);
  for (; met.head >= 0 && met.first < seen.y; met.first += square_side) {
    const int kind = kind_between(own, met);
    if (kind == hidden) continue;
    mat4 weights;
    put_square(gradients_between(own, met, kind, weights), true);
    sums += square_times(rows_of(k, met, keys, size), first_column);
  }
  write_sums(q_gradient, q.type, sums, own, first_column, queries, heads, size);
}
