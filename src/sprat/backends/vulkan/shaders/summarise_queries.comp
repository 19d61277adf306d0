// A thread takes a query, or one of the padding that fills its tile.
#version 460
#include "prelude.glsl"

#include "dense_attention.glsl"

void main() {
  int item = item_index();
  const int query = take_digit(item, tiles_for(queries) * square_side);
  const int head = take_digit(item, heads);
  if (item >= items) return;
  float logarithm = 0;
  float mean = 0;
  if (query < queries) {
    logarithm = Floats(log_sum_exp.data).at[offset_of(log_sum_exp, item, query, head)];
    const int row = offset_of(result, item, query, head);
    const int pulls = offset_of(result_gradient, item, query, head);
    for (int i = 0; i < value_size; ++i) {
      mean += load_element(result.data, result.type, row + i * result.column_stride) *
              load_element(result_gradient.data, result_gradient.type,
                           pulls + i * result_gradient.column_stride);
    }
  }
  // Where every score is -infinity, its weight should come out as zero and not NaN.
  summaries.at[summary_of(item, head, query)] = logarithm == -infinity ? 0 : logarithm;
  summaries.at[summary_of(item, head, query) + 1] = mean;
}
