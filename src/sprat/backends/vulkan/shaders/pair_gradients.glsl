// One shader owns queries and another keys, and both recompute the weights, so that no sum needs
// atomics.
#include "attention_squares.glsl"

// Those of the unscaled scores.
mat4 gradients_between(Tile of_queries, Tile of_keys, int kind, out mat4 weights) {
  mat4 slopes;
  const mat4 scores = scores_between(of_queries, of_keys, kind, slopes);
  mat4 gradients = product_of(rows_of(result_gradient, of_queries, queries, value_size),
                              rows_of(v, of_keys, keys, value_size));
  [[unroll]] for (int y = 0; y < 4; ++y) {
    const int at = summary_of(of_queries.item, of_queries.head, of_queries.first + patch_row() + y);
    weights[y] = exp(scores[y] - summaries.at[at]);
    gradients[y] = scale * weights[y] * slopes[y] * (gradients[y] - summaries.at[at + 1]);
  }
  return gradients;
}
