// Each of the first 64 threads keeps one query's softmax.
#version 460
#include "prelude.glsl"

#include "attention_squares.glsl"

shared float factors[square_side];

float largest = -infinity;
float total = 0;

// Turns a query's scores in the square into weights. Returns the factor for what was summed before.
float weigh(int query) {
  const float before = largest;
  for (int key = 0; key < square_side; ++key) largest = max(largest, square[key][query]);
  const float base = largest == -infinity ? 0 : largest;
  const float factor = exp(before - base);
  total *= factor;
  for (int key = 0; key < square_side; ++key) {
    total += square[key][query] = exp(square[key][query] - base);
  }
  return factor;
}

mat4 scaled_by_factors(mat4 sums) {
  barrier();
  [[unroll]] for (int y = 0; y < 4; ++y) sums[y] *= factors[patch_row() + y];
  return sums;
}

void main() {
  int first_column;
  const Tile own = own_tile(heads, queries, value_size, first_column);
  const ivec2 seen = keys_of_tile(own);
  mat4 sums = mat4(0);
  Tile met = Tile(own.item, key_head_of(own.head), seen.x);
  for (; met.head >= 0 && met.first < seen.y; met.first += square_side) {
    const int kind = kind_between(own, met);
    if (kind == hidden) continue;
    mat4 slopes;
    put_square(scores_between(own, met, kind, slopes), true);
    if (thread_index() < square_side) factors[thread_index()] = weigh(thread_index());
    sums = scaled_by_factors(sums);
    sums += square_times(rows_of(v, met, keys, value_size), first_column);
  }
  barrier();
  if (thread_index() < square_side) factors[thread_index()] = total == 0 ? 0 : 1 / total;
  write_sums(result.data, q.type, scaled_by_factors(sums), own, first_column, queries, heads,
             value_size);
  const int query = own.first + thread_index();
  if (first_column != 0 || thread_index() >= square_side || query >= queries) return;
  Floats(log_sum_exp.data).at[(own.item * queries + query) * heads + own.head] =
      total > 0 ? largest + log(total) : total == 0 ? -infinity : not_a_number;
}
