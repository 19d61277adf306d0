// Of the values too.
#version 460
#include "prelude.glsl"

#include "pair_gradients.glsl"

void main() {
  int first_column;
  const Tile own = own_tile(key_heads, keys, max(size, value_size), first_column);
  const int first = queries_of(own.first).x / square_side * square_side;
  const int end = queries_of(min(own.first + square_side, keys) - 1).y;
  mat4 of_keys = mat4(0);
  mat4 of_values = mat4(0);
  for (int head = 0; head < heads; ++head) {
    if (key_head_of(head) != own.head) continue;
    for (Tile met = Tile(own.item, head, first); met.first < end; met.first += square_side) {
      const int kind = kind_between(met, own);
      if (kind == hidden) continue;
      mat4 weights;
      put_square(gradients_between(met, own, kind, weights), false);
      of_keys += square_times(rows_of(q, met, queries, size), first_column);
      put_square(weights, false);
      of_values += square_times(rows_of(result_gradient, met, queries, value_size), first_column);
    }
  }
  write_sums(k_gradient, k.type, of_keys, own, first_column, keys, key_heads, size);
  write_sums(v_gradient, v.type, of_values, own, first_column, keys, key_heads, value_size);
}
